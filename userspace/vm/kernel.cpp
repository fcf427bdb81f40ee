#include "userspace/vm/boot_files.h"

#include <fmt/core.h>

#include <fstream>
#include <vector>

#include "analysis/base/units.h"

namespace wbt::vm {
namespace {

namespace fs = std::filesystem;

constexpr const char* accepted = "give a bzImage, or a Debian kernel package unpacked with dpkg -x";

Result<fs::path> image_in(const fs::path& directory) {
    std::error_code error;
    if (const auto built = directory / "arch/x86/boot/bzImage"; fs::exists(built, error)) return built;
    std::vector<fs::path> images;
    for (const auto& entry : fs::directory_iterator(directory / "boot", error)) {
        if (entry.path().filename().string().starts_with("vmlinuz-")) images.push_back(entry.path());
    }
    // Newer packages keep it among the modules.
    for (const auto& entry : fs::directory_iterator(directory / "usr/lib/modules", error)) {
        if (images.empty() && fs::exists(entry.path() / "vmlinuz", error))
            images.push_back(entry.path() / "vmlinuz");
    }
    if (images.size() == 1) return images[0];
    if (images.empty()) return fail(directory.string() + " holds no boot/vmlinuz-*", accepted);
    return fail(fmt::format("{} holds {} kernels", directory.string(), images.size()),
                "name one, such as " + images[0].string());
}

// The offsets are those of the kernel's Documentation/arch/x86/boot.rst.
Result<std::string> release_of(const fs::path& image) {
    constexpr std::size_t magic_at = 0x202, version_pointer_at = 0x20e, pointer_base = 0x200;
    std::ifstream file(image, std::ios::binary);
    if (!file) return fail_errno(errno, "cannot read " + image.string(), accepted);
    std::string setup(65 * kib, '\0');
    file.read(setup.data(), static_cast<std::streamsize>(setup.size()));
    if (setup.starts_with("!<arch>\ndebian")) {
        return fail(image.string() + " is a package that is still packed",
                    fmt::format("dpkg -x {} DIR, and give DIR", image.string()));
    }
    if (setup.compare(magic_at, 4, "HdrS") != 0) {
        return fail(image.string() + " is not an x86 kernel image", accepted);
    }
    const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(setup[at]); };
    const std::size_t start = pointer_base + byte(version_pointer_at) + (byte(version_pointer_at + 1) << 8);
    return setup.substr(start, setup.find_first_of(std::string_view(" /\0", 3), start) - start);
}

fs::path modules_beside(const fs::path& image, const std::string& release) {
    if (std::error_code error;
        image.parent_path().filename() == release && fs::is_directory(image.parent_path() / "kernel", error))
        return image.parent_path();
    if (release.empty() || image.parent_path().filename() != "boot") return {};
    for (const char* place : {"lib/modules", "usr/lib/modules"}) {
        fs::path modules = image.parent_path().parent_path() / place / release;
        if (std::error_code error; fs::is_directory(modules / "kernel", error)) return modules;
    }
    return {};
}

}  // namespace

Result<Kernel> find_kernel(const std::string& path) {
    std::error_code error;
    fs::path image = fs::canonical(path, error);
    if (error) return fail_errno(error.value(), "cannot find the kernel " + path, accepted);
    if (fs::is_directory(image, error)) {
        WBT_TRY(inner, image_in(image));
        image = inner;
    }
    WBT_TRY(release, release_of(image));
    return Kernel{image, release, modules_beside(image, release)};
}

}  // namespace wbt::vm
