#include "userspace/load/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "userspace/sys/signals.h"

namespace wbt::load {
namespace {

constexpr std::array<std::string_view, 4> prefixes{"data-", "table-", "wal-", "other-"};

constexpr std::string_view name_pattern = "wbtrace-load.XXXXXX";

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

std::vector<Leftover> leftovers_in(const std::string& parent) {
    namespace fs = std::filesystem;
    std::vector<Leftover> leftovers;
    std::error_code error, ignored;
    for (fs::directory_iterator entry(parent, error); entry != fs::directory_iterator();
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name.size() != name_pattern.size() ||
            !name.starts_with(name_pattern.substr(0, name_pattern.find('X'))))
            continue;
        const UniqueFd directory(
            ::open(entry->path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!directory || flock(directory.get(), LOCK_EX | LOCK_NB) != 0) continue;
        Leftover& leftover = leftovers.emplace_back(Leftover{entry->path()});
        for (fs::directory_iterator file(entry->path(), ignored); file != fs::directory_iterator();
             file.increment(ignored)) {
            if (const auto bytes = file->file_size(ignored); !ignored) leftover.bytes += bytes;
        }
    }
    std::ranges::sort(leftovers, {}, &Leftover::path);
    return leftovers;
}

Result<std::unique_ptr<Workspace>> Workspace::create(const std::string& parent, std::uint64_t bytes) {
    WBT_CHECK(check_free_space(parent, bytes));
    std::string path = parent + (parent.ends_with('/') ? "" : "/") + std::string(name_pattern);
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
    // The lock ends with the process, however that ends.
    flock(directory.get(), LOCK_SH);
    return std::unique_ptr<Workspace>(new Workspace(std::move(path), std::move(directory)));
}

Workspace::~Workspace() {
    for (const FileKind kind : {FileKind::data, FileKind::table, FileKind::wal, FileKind::other})
        remove_all(kind);
    rmdir(path_.c_str());
}

Result<LoadFile> Workspace::open(FileKind kind, std::uint64_t number, int flags) const {
    const std::string name = file_name(kind, number);
    std::string path = path_ + "/" + name;
    if ((flags & O_CREAT) != 0) flags |= O_EXCL;
    UniqueFd fd(openat(directory_.get(), name.c_str(), flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600));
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

Result<void> Workspace::reset(const LoadOptions& options) const {
    remove_all(FileKind::table);
    if (options.wal.supply != SegmentSupply::recycled) remove_all(FileKind::wal);
    for (std::uint64_t number = 0; number < options.writers.size(); ++number) {
        if (!options.writers[number].needs_filled_file()) {
            remove(FileKind::other, number);
            continue;
        }
        WBT_TRY(file, open(FileKind::other, number, 0));
        WBT_CHECK(file.sync(SyncCall::fsync));
    }
    return sync_directory();
}

Result<void> Workspace::try_dontcache(const Payload& payload) const {
    WBT_TRY(file, open(FileKind::table, 0, O_CREAT));
    remove(FileKind::table, 0);
    return file.write(payload, 0, data_page_size, rwf_dontcache);
}

Result<void> Workspace::fill(const LoadOptions& options,
                             const std::function<void(double)>& on_progress) const {
    const Payload payload(mib);
    if (options.checkpoint.pacing == Pacing::dontcache) WBT_CHECK(try_dontcache(payload));

    std::vector<std::tuple<FileKind, std::uint64_t, std::uint64_t>> files;
    const DataOptions& data = options.data;
    for (std::uint64_t number = 0; data.layout == DataLayout::in_place && number < data.files(); ++number)
        files.emplace_back(FileKind::data, number, data.size_of_file(number));
    const bool recycles = options.clients.count > 0 && options.wal.supply == SegmentSupply::recycled;
    for (std::uint64_t number = 0; recycles && number < options.wal.segments(); ++number)
        files.emplace_back(FileKind::wal, number, options.wal.segment_size);
    for (std::uint64_t number = 0; number < options.writers.size(); ++number) {
        const WriterOptions& writer = options.writers[number];
        if (writer.needs_filled_file())
            files.emplace_back(FileKind::other, number, writer.file().file_size());
    }

    double total = 0, done = 0;
    for (const auto& [kind, number, size] : files) total += static_cast<double>(size);
    const auto on_written = [&](std::uint64_t bytes) {
        done += static_cast<double>(bytes);
        if (on_progress) on_progress(done / total);
    };
    for (const auto& [kind, number, size] : files)
        WBT_CHECK(fill_file(kind, number, size, payload, on_written));
    return sync_directory();
}

}  // namespace wbt::load
