#!/bin/sh
# Unpacks Debian's arm64 builds of our libraries into build/arm-sysroot, for cmake/aarch64.cmake.
#
# Installing them would also force their x86 twins to the same versions. So apt works here on a
# state of its own, which needs no root and changes nothing in the system.
set -eu
cd "$(dirname "$0")/.."
root=$PWD/build/arm-sysroot
state=$root/apt

eval "$(sed -n '/^packages_of()/,/^}/p' tools/packages.sh)"
libraries=$(printf '%s\n' libstdc++6 libc6-dev $(packages_of build; packages_of test) |
  grep -E '^libstdc|-dev$' | grep -v '^python')
[ "$(cat "$root/unpacked" 2>/dev/null)" != "$libraries" ] || exit 0

arm_apt() {
  apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state" \
    -o Dir::State::status="$state/status" -o Dir::Cache="$state" "$@"
}

echo "Unpacking the arm64 libraries into $root" >&2
rm -rf "$root"
mkdir -p "$state/lists/partial" "$state/archives/partial" "$root/usr/lib"
ln -s usr/lib "$root/lib"
touch "$state/status"
# One unreachable source makes the update fail, though the others may have all that we need.
arm_apt update || true
arm_apt install --download-only --no-install-recommends $libraries
for package in "$state"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$root"
done
rm -r "$state"
# Absolute links would lead to the host's files.
find "$root" -lname '/*' | while read -r link; do
  ln --symbolic --relative --force --no-dereference "$root$(readlink "$link")" "$link"
done
echo "$libraries" >"$root/unpacked"
