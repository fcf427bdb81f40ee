#include "userspace/vm/boot_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "userspace/sys/files.h"

namespace wbt::vm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view init_script =
#include "init_script.inc"
    ;

// A package as dpkg -x leaves it has no modules.dep. That is then made in a tree of links.
Result<fs::path> index_modules(const Kernel& kernel, const fs::path& scratch) {
    if (kernel.modules.empty()) return fs::path();
    std::error_code error;
    if (fs::exists(kernel.modules / "modules.dep.bin", error)) {
        return kernel.modules.parent_path().parent_path().parent_path();
    }
    const fs::path root = scratch / "indexed";
    const fs::path links = root / "lib/modules" / kernel.release;
    WBT_CHECK(make_directories(links));
    for (const char* name : {"kernel", "modules.order", "modules.builtin", "modules.builtin.modinfo"}) {
        fs::create_symlink(kernel.modules / name, links / name, error);
    }
    WBT_TRY(depmod, find_program("depmod", "kmod"));
    WBT_CHECK(output_of({depmod, "-b", root, kernel.release}));
    return root;
}

// The modules that reach the host's files and the disks, in loading order.
Result<std::vector<std::string>> early_modules(const Kernel& kernel, const fs::path& module_root) {
    std::vector<std::string> files;
    if (module_root.empty()) return files;
    WBT_TRY(modprobe, find_program("modprobe", "kmod"));
    const auto listing =
        output_of({modprobe, "-C", "/dev/null", "-d", module_root, "-S", kernel.release, "-a",
                   "--show-depends", "virtio_pci", "virtio_blk", "9pnet_virtio", "9p"});
    if (!listing) {
        return fail(fmt::format("kernel {} lacks virtio or 9p: {}", kernel.release, listing.error().message),
                    "use Debian's generic flavour, not the cloud one");
    }
    for (const std::string_view line : split(*listing, '\n')) {
        constexpr std::string_view verb = "insmod ";
        if (!line.starts_with(verb)) continue;
        std::string file(trim(line.substr(verb.size())));
        if (std::ranges::find(files, file) == files.end()) files.push_back(std::move(file));
    }
    return files;
}

Result<void> copy_as_is(const fs::path& from, const fs::path& to) {
    std::error_code error;
    if (!fs::copy_file(from, to, error)) return fail_errno(error.value(), "cannot copy " + from.string());
    return {};
}

Result<void> copy_unpacked(const fs::path& from, const fs::path& to) {
    if (from.extension() == ".xz" || from.extension() == ".zst" || from.extension() == ".gz") {
        WBT_TRY(zstd, find_program("zstd", "zstd"));
        WBT_TRY(content, output_of({zstd, "-dcf", from}));
        return write_new_file(to, content);
    }
    return copy_as_is(from, to);
}

Result<std::string> pack_initramfs(const fs::path& tree, const std::vector<std::string>& modules) {
    WBT_TRY(busybox, find_program("busybox", "busybox-static"));
    if (output_of({"ldd", busybox})) {
        return fail(busybox + " needs shared libraries, which a guest lacks at first",
                    "apt-get install busybox-static");
    }
    for (const char* name : {"bin", "host", "modules", "proc"}) WBT_CHECK(make_directories(tree / name));
    WBT_CHECK(copy_as_is(busybox, tree / "bin/busybox"));
    WBT_CHECK(write_new_file(tree / "init", init_script));
    chmod((tree / "init").c_str(), 0700);
    std::string names = "bin\nhost\nmodules\nproc\nbin/busybox\ninit\n";
    for (std::size_t i = 0; i < modules.size(); ++i) {
        const std::string module = fs::path(modules[i]).filename();
        const std::string name = fmt::format("modules/{:03}-{}.ko", i, module.substr(0, module.find('.')));
        WBT_CHECK(copy_unpacked(modules[i], tree / name));
        names += name + "\n";
    }
    return output_of({busybox, "cpio", "-o", "-H", "newc"}, names, tree);
}

}  // namespace

Result<BootFiles> prepare_boot(const Kernel& kernel) {
    WBT_TRY(scratch, ScratchDirectory::create());
    WBT_TRY(module_root, index_modules(kernel, scratch.path()));
    WBT_TRY(modules, early_modules(kernel, module_root));
    WBT_TRY(archive, pack_initramfs(scratch.path() / "tree", modules));
    const fs::path initramfs = scratch.path() / "initramfs";
    WBT_CHECK(write_new_file(initramfs, archive));
    // The original may be rebuilt between two boots.
    Kernel copy{scratch.path() / "image", kernel.release, kernel.modules};
    WBT_CHECK(copy_as_is(kernel.image, copy.image));
    return BootFiles{copy, std::move(scratch), initramfs, module_root};
}

}  // namespace wbt::vm
