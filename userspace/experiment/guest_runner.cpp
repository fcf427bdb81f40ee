#include <fmt/format.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "userspace/experiment/runner.h"
#include "userspace/sys/files.h"
#include "userspace/vm/guest.h"

namespace wbt::experiment {
namespace {

constexpr const char* data_directory = "/run/data";
// For an emulated guest to boot, load the tracer and fill the driver's files.
constexpr Micros time_to_prepare = 600 * second;

struct SideKernel {
    vm::BootFiles boot;
    std::string description;
};

Result<SideKernel> prepare_side(const std::string& path) {
    WBT_TRY(kernel, vm::find_kernel(path));
    WBT_TRY(boot, vm::prepare_boot(kernel));
    WBT_TRY(checksum, vm::output_of({"sha256sum", boot.kernel.image}));
    return SideKernel{std::move(boot),
                      fmt::format("{} (sha256 {:.12})", kernel.image.filename().string(), checksum)};
}

std::string disk_text(const GuestPlan& guest) {
    std::vector<std::string> limits;
    if (guest.disk_bytes_per_s > 0) limits.push_back(format_bytes(guest.disk_bytes_per_s) + "/s");
    if (guest.disk_iops > 0) limits.push_back(fmt::format("{} writes/s", guest.disk_iops));
    return limits.empty() ? "an unthrottled disk"
                          : fmt::format("a disk limited to {}", fmt::join(limits, " and "));
}

// Every run has a boot and a new file system to itself, so no run inherits another's state.
class GuestRunner : public Runner {
  public:
    GuestRunner(const Plan& plan, std::string program, std::array<SideKernel, 2> sides)
        : plan_(plan), program_(std::move(program)), sides_(std::move(sides)) {
        const bool kvm = std::ranges::all_of(sides_, vm::boots_with_kvm, &SideKernel::boot);
        accelerator_ = kvm ? vm::Accelerator::kvm : vm::Accelerator::emulation;
    }

    Result<RunEnd> run(const RunOrder& order) override {
        std::string log;
        vm::GuestJob job = job_for(order);
        job.on_stdout = job.on_stderr = [&](std::string_view text) { log += text; };
        WBT_TRY(result, vm::run_guest(sides_[order.slot.side].boot, job));
        const std::string stem = order.results / order.slot.name();
        WBT_CHECK(write_new_file(stem + console_ending, result.console));
        WBT_CHECK(write_new_file(stem + log_ending, log));
        if (result.end == vm::GuestEnd::finished) return RunEnd{result.status};
        return RunEnd{.trouble = std::string(vm::describe(result.end))};
    }

    std::string setup() const override {
        const GuestPlan& guest = plan_.guest;
        std::string text = fmt::format(
            "Each run boots a QEMU guest ({}, {}, {}) with {}{} on {}.",
            accelerator_ == vm::Accelerator::kvm ? "KVM" : "emulated, no KVM", counted(guest.cpus, "CPU"),
            format_bytes(guest.memory_bytes), guest.file_system,
            guest.mount_options.empty() ? "" : " (" + guest.mount_options + ")", disk_text(guest));
        if (!guest.sysctls.empty()) text += fmt::format(" Sysctls: {}.", fmt::join(guest.sysctls, ", "));
        return text;
    }

    std::string kernel_image(std::size_t side) const override { return sides_[side].description; }

  private:
    vm::GuestJob job_for(const RunOrder& order) const {
        const GuestPlan& guest = plan_.guest;
        const RunPlaces places{program_, data_directory, std::string(vm::guest_out_directory)};
        const std::string script =
            guest_setup_script(guest, data_directory) + run_script(plan_, order.slot, order.seed, places);
        std::error_code error;
        return {.command = {"/bin/sh", "-c", script},
                .directory = plan_.runs_commands() ? std::filesystem::current_path(error) : "/",
                .out_directory = order.results,
                .disks = {{guest.disk_bytes, guest.disk_bytes_per_s, guest.disk_iops, guest.file_system}},
                .memory_bytes = guest.memory_bytes,
                .cpus = guest.cpus,
                .accelerator = accelerator_,
                .timeout = plan_.timeout.value_or(time_to_prepare + plan_.warm_up + plan_.duration),
                .on_tick = order.on_tick};
    }

    const Plan& plan_;
    std::string program_;
    std::array<SideKernel, 2> sides_;
    vm::Accelerator accelerator_;
};

}  // namespace

Result<std::unique_ptr<Runner>> guest_runner(const Plan& plan, const std::string& program) {
    WBT_CHECK(vm::find_program("qemu-system-x86_64", "qemu-system-x86"));
    WBT_TRY(before, prepare_side(plan.sides[0].kernel));
    WBT_TRY(after, prepare_side(plan.sides[1].kernel));
    return std::make_unique<GuestRunner>(plan, program, std::array{std::move(before), std::move(after)});
}

}  // namespace wbt::experiment
