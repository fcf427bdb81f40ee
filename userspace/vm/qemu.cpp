#include "userspace/vm/guest.h"

#include <fmt/core.h>

#include <thread>

#include "userspace/sys/files.h"

namespace wbt::vm {
namespace {

// Commas separate QEMU's options.
std::string escaped(const std::string& path) {
    std::string text;
    for (const char c : path) text.append(c == ',' ? 2 : 1, c);
    return text;
}

std::string accelerator_option(const GuestJob& job) {
    if (job.accelerator == Accelerator::kvm) return "kvm";
    // Emulated CPUs that compete for a host core spin on each other's locks.
    return job.accelerator == Accelerator::emulation && std::thread::hardware_concurrency() > job.cpus
               ? "tcg,thread=multi"
               : "tcg,thread=single";
}

std::string kernel_options(const GuestJob& job) {
    // An oops ends the guest like a panic, since what it measured afterwards would mean nothing.
    std::string options = "console=ttyS0 loglevel=5 panic=-1 oops=panic cryptomgr.notests tsc=reliable";
    // Both only slow the emulator down, which translates code anew at every new address.
    if (job.accelerator != Accelerator::kvm) options += " mitigations=off norandmaps";
    return job.kernel_options.empty() ? options : options + " " + job.kernel_options;
}

std::string drive_option(const GuestDisk& disk, const std::string& id, const std::string& image) {
    // With cache=unsafe the host's own disk has no part in the timing.
    return fmt::format(
        "id={},file={},format=raw,if={},cache=unsafe,throttling.bps-write={},throttling.iops-write={}", id,
        escaped(image), disk.nvme ? "none" : "virtio", disk.write_bytes_per_s, disk.writes_per_s);
}

}  // namespace

Result<void> create_disk(const GuestDisk& disk, const std::filesystem::path& image) {
    WBT_TRY(file, create_output_file(image));
    if (ftruncate(file.get(), static_cast<off_t>(disk.bytes)) != 0) {
        return fail_errno(errno, "cannot create " + image.string());
    }
    if (disk.file_system.empty()) return {};
    const bool ext4 = disk.file_system == "ext4";
    const char* package = ext4 ? "e2fsprogs" : disk.file_system == "xfs" ? "xfsprogs" : "btrfs-progs";
    WBT_TRY(mkfs, find_program("mkfs." + disk.file_system, package));
    std::vector<std::string> argv{mkfs, "-q"};
    // Left lazy, the inode tables would be zeroed in the guest, during the measurement.
    const std::string eager = "lazy_itable_init=0,lazy_journal_init=0";
    if (ext4) argv.insert(argv.end(), {"-b", "4096", "-E", eager});
    // Only the last -E counts.
    for (const std::string& word : disk.mkfs_options)
        argv.push_back(ext4 && argv.back() == "-E" ? eager + "," + word : word);
    argv.push_back(image);
    WBT_CHECK(output_of(argv));
    return {};
}

std::string job_script(const BootFiles& boot, const GuestJob& job) {
    std::string script = fmt::format(
        "export PATH=/run/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
        "export OUT={} TMPDIR=/run/tmp HOME=/run/tmp LANG=C.UTF-8\n",
        guest_out_directory);
    if (!boot.module_root.empty()) {
        const std::string wrapper = fmt::format("#!/bin/sh\nexec /sbin/modprobe -C /dev/null -d {} \"$@\"\n",
                                                shell_quoted(boot.module_root.string()));
        script += fmt::format(
            "printf %s {} >/run/bin/modprobe\n"
            "/run/busybox chmod 755 /run/bin/modprobe\n"
            "echo /run/bin/modprobe >/proc/sys/kernel/modprobe\n",
            shell_quoted(wrapper));
    }
    return script + fmt::format(
                        "(cd {} && exec {}) </dev/null >>/run/job/stdout 2>>/run/job/stderr\n"
                        "echo $? >/run/job/status\n"
                        "exec /run/busybox poweroff -nf\n",
                        shell_quoted(job.directory), shell_line(job.command));
}

std::vector<std::string> qemu_arguments(const BootFiles& boot, const GuestJob& job, const BootPlaces& places,
                                        const DiskServers& servers) {
    std::vector<std::string> words{"-nodefaults", "-no-user-config", "-no-reboot"};
    const auto add = [&](const char* option, const std::string& value) {
        words.insert(words.end(), {option, value});
    };
    const auto share = [&](const std::string& tag, const std::string& path, const char* more) {
        add("-fsdev", fmt::format("local,id={},path={},security_model=none,multidevs=remap{}", tag,
                                  escaped(path), more));
        add("-device", fmt::format("virtio-9p-pci,fsdev={0},mount_tag={0}", tag));
    };
    add("-nic", "none");
    add("-display", "none");
    add("-accel", accelerator_option(job));
    // Without rdrand the guest waits seconds for its random pool.
    add("-cpu", job.accelerator == Accelerator::kvm ? "host" : "qemu64,+rdrand");
    // 2 ns an instruction, and real time while it sleeps.
    if (job.accelerator == Accelerator::counted_instructions) add("-icount", "shift=1,sleep=on");
    add("-smp", std::to_string(job.cpus));
    add("-m", std::to_string(job.memory_bytes / mib));
    add("-chardev", "file,id=console,append=on,path=" + escaped(places.console()));
    add("-serial", "chardev:console");
    add("-kernel", boot.kernel.image);
    add("-initrd", boot.initramfs);
    add("-append", kernel_options(job));
    share("root", "/", ",readonly=on");
    share("job", places.job(), "");
    share("out", job.out_directory, "");
    for (std::size_t i = 0; i < job.disks.size(); ++i) {
        const std::string id = fmt::format("disk{}", i);
        if (servers[i]) {
            add("-drive", fmt::format("id={},if=none,format=vmdk,file.driver=nbd,file.server.type=fd,file."
                                      "server.str={},cache={}",
                                      id, servers[i]->client_fd(),
                                      job.disks[i].model->flush > 0 ? "writeback" : "unsafe"));
            add("-device", job.disks[i].nvme ? fmt::format("nvme,serial={0},drive={0},max_ioqpairs=1", id)
                                             : "virtio-blk-pci,num-queues=1,request-merging=off,drive=" + id);
            continue;
        }
        add("-drive", drive_option(job.disks[i], id, places.disk(i)));
        if (!job.disks[i].nvme) continue;
        add("-device", fmt::format("nvme-subsys,id={0}-subsystem,nqn={0}", id));
        add("-device", fmt::format("nvme,id={0}-controller,serial={0},subsys={0}-subsystem", id));
        add("-device", fmt::format("nvme-ns,bus={0}-controller,drive={0}", id));
    }
    return words;
}

}  // namespace wbt::vm
