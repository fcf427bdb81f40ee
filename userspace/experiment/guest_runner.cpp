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
    const DiskKind disk = guest.disk_kind();
    std::vector<std::string> traits{guest.disk_bytes_per_s > 0 ? format_bytes(guest.disk_bytes_per_s) + "/s"
                                                               : "no speed limit"};
    if (guest.disk_iops > 0) traits.push_back(fmt::format("{} requests/s", guest.disk_iops));
    if (disk.model.seek > 0) traits.push_back(fmt::format("{:g} ms a seek", to_ms(disk.model.seek)));
    traits.push_back(disk.model.flush > 0 ? fmt::format("{:g} ms a flush", to_ms(disk.model.flush))
                                          : "free flushes");
    return fmt::format("a modelled {} disk ({}, queue depth {})", disk.name, fmt::join(traits, ", "),
                       disk.queue_depth);
}

std::vector<std::string> words_of(const std::string& text) {
    const auto words = split(text, ' ');
    return {words.begin(), words.end()};
}

// Every run has a boot and a new file system to itself, so no run inherits another's state.
class GuestRunner : public Runner {
  public:
    GuestRunner(const Plan& plan, std::string program, std::array<SideKernel, 2> sides)
        : plan_(plan), program_(std::move(program)), sides_(std::move(sides)) {
        const std::string& clock = plan.guest.clock;
        if (clock != "instructions" && std::ranges::all_of(sides_, vm::boots_with_kvm, &SideKernel::boot)) {
            accelerator_ = vm::Accelerator::kvm;
        } else if (clock == "instructions" || (clock.empty() && plan.prefers_counted_time)) {
            accelerator_ = vm::Accelerator::counted_instructions;
        }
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
        constexpr std::array manners{"KVM", "emulated, no KVM",
                                     "emulated, no KVM, timed by its instructions"};
        std::string text = fmt::format(
            "Each run boots a QEMU guest ({}, {}, {}) with {}{} on {}.",
            manners.at(static_cast<std::size_t>(accelerator_)), counted(cpus(), "CPU"),
            format_bytes(guest.memory_bytes), guest.file_system,
            guest.mount_options.empty() ? "" : " (" + guest.mount_options + ")", disk_text(guest));
        if (!guest.mkfs_options.empty()) text += fmt::format(" mkfs options: {}.", guest.mkfs_options);
        if (!guest.kernel_args.empty()) text += fmt::format(" Kernel arguments: {}.", guest.kernel_args);
        return text;
    }

    bool has_noisy_cpu() const override { return accelerator_ == vm::Accelerator::emulation; }

    std::string kernel_image(std::size_t side) const override { return sides_[side].description; }

  private:
    // Emulated CPUs that share a host's core take turns of 100 ms, which then show as stalls.
    unsigned cpus() const { return plan_.guest.cpus.value_or(accelerator_ == vm::Accelerator::kvm ? 2 : 1); }

    vm::GuestJob job_for(const RunOrder& order) const {
        const GuestPlan& guest = plan_.guest;
        const RunPlaces places{program_, data_directory, std::string(vm::guest_out_directory)};
        const DiskKind disk = guest.disk_kind();
        // The sysctls come first, since the flusher reads its period when the file system is mounted.
        const std::string script = sysctl_script(plan_, order.slot.side, "/run/busybox sysctl") +
                                   guest_setup_script(guest, data_directory) +
                                   run_script(plan_, order.slot, order.seed, places);
        std::error_code error;
        return {.command = {"/bin/sh", "-c", script},
                .directory = plan_.runs_commands() || !plan_.setup.empty()
                                 ? std::filesystem::current_path(error)
                                 : "/",
                .out_directory = order.results,
                .disks = {{.bytes = guest.disk_bytes,
                           .file_system = guest.file_system,
                           .nvme = guest.disk == "nvme",
                           .model = disk.model,
                           .mkfs_options = words_of(guest.mkfs_options)}},
                // An NVMe queue has one entry that stays empty.
                .kernel_options = fmt::format("virtio_blk.queue_depth={} nvme.io_queue_depth={} {} {}",
                                              disk.queue_depth, disk.queue_depth + 1, guest.kernel_args,
                                              plan_.sides[order.slot.side].kernel_args),
                .memory_bytes = guest.memory_bytes,
                .cpus = cpus(),
                .accelerator = accelerator_,
                .timeout = plan_.timeout.value_or(time_to_prepare + plan_.warm_up + plan_.duration),
                .on_tick = order.on_tick};
    }

    const Plan& plan_;
    std::string program_;
    std::array<SideKernel, 2> sides_;
    vm::Accelerator accelerator_ = vm::Accelerator::emulation;
};

}  // namespace

Result<std::unique_ptr<Runner>> guest_runner(const Plan& plan, const std::string& program) {
    WBT_CHECK(vm::find_program("qemu-system-x86_64", "qemu-system-x86"));
    WBT_TRY(before, prepare_side(plan.sides[0].kernel));
    WBT_TRY(after, prepare_side(plan.sides[1].kernel));
    return std::make_unique<GuestRunner>(plan, program, std::array{std::move(before), std::move(after)});
}

}  // namespace wbt::experiment
