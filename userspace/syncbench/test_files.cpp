#include "userspace/syncbench/test_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "userspace/sys/signals.h"

namespace wbt::syncbench {
namespace {

constexpr std::uint64_t segment_bytes = 16 * mib;  // as in pg_test_fsync and PostgreSQL's log
constexpr std::uint64_t data_bytes = 128 * mib;    // of all the files of the random test
constexpr std::uint64_t fresh_bytes = 64 * mib;

}  // namespace

TestFiles::TestFiles(std::unique_ptr<load::Workspace> workspace, std::uint64_t largest_write)
    : workspace_(std::move(workspace)), payload_(std::max(largest_write, mib)) {}

Result<std::unique_ptr<TestFiles>> TestFiles::create(const std::string& parent, const Plan& plan) {
    Target log{.names = {"log"}}, data, fresh{.names = {"fresh"}};
    std::uint64_t largest_write = 0;
    for (const Test& test : plan.tests) {
        largest_write = std::max(largest_write, test.write_bytes);
        const std::uint64_t regions = test.committers * region_bytes(test);
        if (test.random_files != 0) {
            data.file_bytes = data_bytes / test.random_files;
            while (data.names.size() < test.random_files) {
                data.names.push_back(fmt::format("random-{}", data.names.size()));
            }
        } else if (test.file_state == FileState::prefilled) {
            log.file_bytes = std::max({log.file_bytes, segment_bytes, regions});
        } else {
            fresh.file_bytes = std::max({fresh.file_bytes, fresh_bytes, regions});
        }
    }
    WBT_TRY(workspace, load::Workspace::create(
                           parent, log.file_bytes + data.names.size() * data.file_bytes + fresh.file_bytes));
    std::unique_ptr<TestFiles> files(new TestFiles(std::move(workspace), largest_write));
    for (Target* target : {&log, &data, &fresh}) {
        target->directory = files->workspace_->descriptor();
        target->data = files->payload_.at(0);
        if (target == &fresh) continue;
        for (const std::string& name : target->names) {
            WBT_CHECK(files->make_file(name, FileState::prefilled, target->file_bytes));
        }
    }
    files->log_ = log;
    files->data_ = data;
    files->fresh_ = fresh;
    return files;
}

TestFiles::~TestFiles() {
    for (const std::string& name : made_) unlinkat(workspace_->descriptor(), name.c_str(), 0);
}

Result<Target> TestFiles::target_for(const Test& test) {
    if (test.random_files != 0) return data_;
    if (test.file_state == FileState::prefilled) return log_;
    const std::string& name = fresh_.names[0];
    if (std::erase(made_, name) > 0) {
        unlinkat(workspace_->descriptor(), name.c_str(), 0);
        // Freeing the old file's blocks must not be paid for during the test.
        WBT_CHECK(workspace_->sync_directory());
    }
    WBT_CHECK(make_file(name, test.file_state, fresh_.file_bytes));
    return fresh_;
}

Result<void> TestFiles::make_file(const std::string& name, FileState state, std::uint64_t bytes) {
    const std::string path = workspace_->path() + "/" + name;
    const UniqueFd file(
        openat(workspace_->descriptor(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return fail_errno(errno, "cannot create " + path);
    made_.push_back(name);
    if (state == FileState::fallocated && fallocate(file.get(), 0, 0, static_cast<off_t>(bytes)) != 0) {
        return fail_errno(errno, "fallocate");
    }
    for (std::uint64_t done = 0; state == FileState::prefilled && done < bytes; done += payload_.size()) {
        if (stop_signal() != 0) return fail("interrupted before the first test");
        const std::string_view piece(static_cast<const char*>(payload_.at(0)),
                                     std::min(payload_.size(), bytes - done));
        WBT_CHECK(write_all(file.get(), piece, path));
    }
    if (fsync(file.get()) != 0) return fail_errno(errno, "cannot sync " + path);
    // Large writes leave large folios, and a small write to one can send all of it to the disk.
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    return {};
}

}  // namespace wbt::syncbench
