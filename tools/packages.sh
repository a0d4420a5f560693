#!/bin/sh
# The system packages that Sanderling needs, by their Debian and Ubuntu names.
#
#   packages.sh install GROUP...   installs the missing ones; on other systems, lists them all
#   packages.sh advise GROUP...    says which are missing and how to get them
set -eu

packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build pkg-config ccache
      echo libhwy-dev libfmt-dev libzip-dev libflatbuffers-dev flatbuffers-compiler libprotozero-dev
      echo libxxhash-dev nlohmann-json3-dev libcli11-dev libjpeg-dev libpng-dev libexif-dev libstb-dev
      echo libwebp-dev zlib1g-dev libpugixml-dev glslang-tools libvulkan-dev
      ;;
    test)
      echo libgtest-dev libgmock-dev librapidcheck-dev python3-venv python3-dev time
      echo mesa-vulkan-drivers vulkan-validationlayers
      ;;
    package) echo python3-venv python3-dev dpkg-dev file ;;
    slow) packages_of package && echo chromium fonts-dejavu-core iproute2 git ;;
    arm) echo g++-aarch64-linux-gnu qemu-user ;;
    fuzz) echo clang-19 libclang-rt-19-dev llvm-19 ;;
    lint) echo clang-format-19 clang-tidy-19 ;;
    *)
      echo "packages.sh: '$1' is not a group: use build, test, package, slow, arm, fuzz or lint" >&2
      exit 2
      ;;
  esac
}

is_installed() {
  case $(dpkg-query --show --showformat '${db:Status-Status} ' "$1" 2>/dev/null) in
    "installed "* | *" installed "*) return 0 ;;
    *) return 1 ;;
  esac
}

action=${1-}
case $action in
  install | advise) shift ;;
  *) echo "usage: packages.sh install|advise GROUP..." >&2 && exit 2 ;;
esac
wanted=$(for group; do packages_of "$group"; done)

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's equivalents of:" $wanted >&2
  exit 0
fi

missing=
for package in $wanted; do
  is_installed "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

if [ "$action" = advise ]; then
  echo "These packages are missing:$missing" >&2
  echo "Run 'make demo', or: ${sudo:+sudo }apt-get install$missing" >&2
elif [ -n "$sudo" ] && ! command -v sudo >/dev/null; then
  echo "There is no sudo here. As root, run: apt-get update && apt-get install$missing" >&2
  exit 1
else
  echo "Installing the missing packages:$missing" >&2
  # One unreachable source makes the update fail, though the others may have all that we need.
  $sudo apt-get update || true
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $missing
fi
