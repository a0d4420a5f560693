#include <sanderling/devices.h>

#include "cli/command.h"
#include "cli/json.h"

namespace sanderling::cli {
namespace {

void print_devices_as_json(const std::vector<DeviceInfo>& found) {
  Json list = Json::array();
  for (const DeviceInfo& device : found) {
    list.push_back({{"name", device.name},
                    {"description", device.description},
                    {"kind", device.kind},
                    {"precisions", device.precisions},
                    {"memory_bytes", device.memory_bytes}});
  }
  print_json({{"devices", list}});
}

void print_devices_as_text(const std::vector<DeviceInfo>& found) {
  std::vector<std::vector<std::string>> rows = {
      {"device", "kind", "precisions", "memory", "description"}};
  for (const DeviceInfo& device : found) {
    rows.push_back({device.name, device.kind, fmt::format("{}", fmt::join(device.precisions, ", ")),
                    device.memory_bytes > 0 ? fmt::format("{} MiB", device.memory_bytes >> 20) : "",
                    device.description});
  }
  print_table("<<<><", rows);
}

class Devices : public Command {
 public:
  Usage usage() override {
    return {"devices",
            "List the devices that models can run on",
            {{"--json", &json_, "", "Print JSON"}},
            {"--json"}};
  }

  ExitStatus run() override {
    json_ ? print_devices_as_json(devices()) : print_devices_as_text(devices());
    try {
      find_device("vulkan");
    } catch (const Error& error) {
      print_notice(error.what());
    }
    return ExitStatus::kDone;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_devices() { return std::make_unique<Devices>(); }

}  // namespace sanderling::cli
