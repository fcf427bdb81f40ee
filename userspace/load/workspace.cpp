#include "userspace/load/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>

#include "userspace/sys/signals.h"

namespace wbt::load {
namespace {

constexpr std::array<std::string_view, 3> prefixes{"data-", "table-", "wal-"};

std::string_view prefix_of(FileKind kind) {
    return prefixes[static_cast<std::size_t>(kind)];
}

std::string file_name(FileKind kind, std::uint64_t number) {
    return fmt::format("{}{:06}", prefix_of(kind), number);
}

Result<void> check_free_space(const std::string& parent, std::uint64_t bytes) {
    struct statvfs space {};
    if (statvfs(parent.c_str(), &space) != 0) {
        const int code = errno;
        return fail_errno(code, "cannot use " + parent, "give --path a directory that exists");
    }
    // A database may share the file system, and must not find it full. Root's reserve stays untouched too.
    const std::uint64_t needed = bytes + std::max(bytes / 10, 8 * mib);
    const std::uint64_t available = space.f_bavail * space.f_frsize;
    // ramfs and some FUSE file systems report no size at all.
    if (available >= needed || space.f_blocks == 0) return {};
    return fail(fmt::format("not enough free space in {}: the load needs {} with a margin, and {} is free",
                            parent, format_bytes(needed), format_bytes(available)),
                "free some space, or use smaller sizes (see --help)");
}

}  // namespace

Result<std::unique_ptr<Workspace>> Workspace::create(const std::string& parent, std::uint64_t bytes) {
    WBT_CHECK(check_free_space(parent, bytes));
    std::string path = parent + (parent.ends_with('/') ? "" : "/") + "wbtrace-load.XXXXXX";
    if (mkdtemp(path.data()) == nullptr) {
        const int code = errno;
        return fail_errno(code, "cannot make a directory in " + parent,
                          "give --path a directory that you can write to");
    }
    // All else goes through this descriptor, so renaming the directory cannot redirect a write.
    UniqueFd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!directory) {
        const int code = errno;
        rmdir(path.c_str());
        return fail_io(code, "open", path);
    }
    return std::unique_ptr<Workspace>(new Workspace(std::move(path), std::move(directory)));
}

Workspace::~Workspace() {
    for (const FileKind kind : {FileKind::data, FileKind::table, FileKind::wal}) remove_all(kind);
    rmdir(path_.c_str());
}

Result<LoadFile> Workspace::open(FileKind kind, std::uint64_t number, int flags) const {
    const std::string name = file_name(kind, number);
    std::string path = path_ + "/" + name;
    if ((flags & O_CREAT) != 0) flags |= O_EXCL;
    UniqueFd fd(openat(directory_.get(), name.c_str(), flags | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (fd) return LoadFile(std::move(fd), std::move(path));
    const int code = errno;
    return fail_io(code, "open", path);
}

Result<std::vector<LoadFile>> Workspace::open_data_files(const LoadOptions& options) const {
    std::vector<LoadFile> files;
    for (std::uint64_t number = 0; number < options.data.files(); ++number) {
        WBT_TRY(file, open(FileKind::data, number, options.direct_data() ? O_DIRECT : 0));
        files.push_back(std::move(file));
    }
    return files;
}

void Workspace::remove(FileKind kind, std::uint64_t number) const {
    unlinkat(directory_.get(), file_name(kind, number).c_str(), 0);
}

void Workspace::remove_all(FileKind kind) const {
    dirent** entries = nullptr;
    const int count = scandirat(directory_.get(), ".", &entries, nullptr, nullptr);
    for (int index = 0; index < count; ++index) {
        const char* name = entries[index]->d_name;
        if (std::string_view(name).starts_with(prefix_of(kind))) unlinkat(directory_.get(), name, 0);
        std::free(entries[index]);
    }
    std::free(entries);
}

Result<void> Workspace::sync_directory() const {
    if (fsync(directory_.get()) == 0) return {};
    const int code = errno;
    return fail_io(code, "fsync", path_);
}

Result<void> Workspace::fill_file(FileKind kind, std::uint64_t number, std::uint64_t size,
                                  const Payload& payload,
                                  const std::function<void(std::uint64_t)>& on_written) const {
    // Syncing as it goes spares the disk's other users one long stall, and keeps Ctrl-C prompt.
    constexpr std::uint64_t step = 8 * mib;
    WBT_TRY(file, open(kind, number, O_CREAT));
    for (std::uint64_t offset = 0; offset < size; offset += step) {
        if (stop_signal() != 0) return fail("interrupted before the load began");
        const std::uint64_t length = std::min(step, size - offset);
        WBT_CHECK(file.write(payload, offset, length));
        WBT_CHECK(file.sync(SyncCall::fsync));
        // Large writes leave large folios, which one page write would dirty whole. A database's are small.
        file.drop_cached_pages();
        on_written(length);
    }
    return {};
}

Result<void> Workspace::fill(const LoadOptions& options,
                             const std::function<void(double)>& on_progress) const {
    const DataOptions& data = options.data;
    const WalOptions& wal = options.wal;
    const std::uint64_t data_bytes = data.layout == DataLayout::in_place ? data.size : 0;
    const bool recycles = options.clients.count > 0 && wal.supply == SegmentSupply::recycled;
    const std::uint64_t segments = recycles ? wal.segments() : 0;
    const auto total = static_cast<double>(data_bytes + segments * wal.segment_size);
    std::uint64_t done = 0;
    const auto on_written = [&](std::uint64_t bytes) {
        done += bytes;
        if (on_progress) on_progress(static_cast<double>(done) / total);
    };
    const Payload payload(mib);
    for (std::uint64_t offset = 0; offset < data_bytes; offset += data.file_size) {
        const std::uint64_t size = std::min(data.file_size, data_bytes - offset);
        WBT_CHECK(fill_file(FileKind::data, offset / data.file_size, size, payload, on_written));
    }
    for (std::uint64_t number = 0; number < segments; ++number) {
        WBT_CHECK(fill_file(FileKind::wal, number, wal.segment_size, payload, on_written));
    }
    return sync_directory();
}

}  // namespace wbt::load
