#include "userspace/workload/operations.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <memory>
#include <random>

#include "userspace/load/file.h"

namespace wbt::workload {
namespace {

using load::LoadFile;
using load::Payload;

constexpr int new_file = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;

Result<UniqueFd> open_file(const std::string& path, int flags) {
    UniqueFd file(open(path.c_str(), flags | O_NOFOLLOW, 0600));
    if (!file) return fail_errno(errno, "cannot open " + path);
    return file;
}

Result<Operation> small_files(const Job& job, const std::string& path,
                              const std::shared_ptr<Payload>& payload) {
    constexpr std::uint64_t files_per_directory = 1000;
    if (mkdir(path.c_str(), 0700) != 0) return fail_errno(errno, "cannot create " + path);
    return Operation([=](std::uint64_t nth) -> Result<void> {
        const std::uint64_t number = nth % (job.file_bytes / job.block_bytes);
        const std::string directory = fmt::format("{}/{}", path, number / files_per_directory);
        const std::string name = fmt::format("{}/{}", directory, number);
        if (number != nth) unlink(name.c_str());
        if (number == nth && number % files_per_directory == 0) mkdir(directory.c_str(), 0700);
        WBT_TRY(file, open_file(name, new_file));
        return LoadFile(std::move(file), name).write(*payload, 0, job.block_bytes);
    });
}

Result<Operation> mapped_writes(const Job& job, const std::string& path,
                                const std::shared_ptr<Payload>& payload) {
    WBT_TRY(file, open_file(path, new_file));
    if (ftruncate(file.get(), static_cast<off_t>(job.file_bytes)) != 0)
        return fail_errno(errno, "cannot extend " + path);
    // The mapping ends with the job's process.
    void* const mapping = mmap(nullptr, job.file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (mapping == MAP_FAILED) return fail_errno(errno, "cannot map " + path);
    return Operation([=](std::uint64_t nth) -> Result<void> {
        std::memcpy(static_cast<char*>(mapping) + nth * job.block_bytes % job.file_bytes, payload->at(0),
                    job.block_bytes);
        return {};
    });
}

}  // namespace

Result<Operation> prepare_job(const Job& job, const std::string& path) {
    const auto payload = std::make_shared<Payload>(std::max(job.block_bytes, mib));
    if (job.work == Work::small_files) return small_files(job, path, payload);
    if (job.work == Work::mapped) return mapped_writes(job, path, payload);

    WBT_TRY(created, open_file(path, new_file));
    const auto file = std::make_shared<LoadFile>(std::move(created), path);
    if (!job.writes_in_bulk()) {
        WBT_CHECK(file->write(*payload, 0, job.file_bytes));
        WBT_CHECK(file->sync(load::SyncCall::fsync));
    }
    if (job.work == Work::direct_reads) {
        WBT_TRY(direct, open_file(path, O_RDONLY | O_DIRECT | O_CLOEXEC));
        *file = LoadFile(std::move(direct), path);
        return Operation([=, random = std::minstd_rand()](std::uint64_t) mutable {
            return file->read(*payload, random() * job.block_bytes % job.file_bytes, job.block_bytes);
        });
    }
    return Operation([=](std::uint64_t nth) -> Result<void> {
        WBT_CHECK(file->write(*payload, nth * job.block_bytes % job.file_bytes, job.block_bytes,
                              job.work == Work::dontcache ? load::rwf_dontcache : 0));
        return job.work == Work::commits ? file->sync(load::SyncCall::fdatasync) : Result<void>();
    });
}

bool takes_dontcache(const std::string& directory) {
    const LoadFile file(UniqueFd(open(directory.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600)), directory);
    return file.write(Payload(4 * kib), 0, 4 * kib, load::rwf_dontcache).has_value();
}

}  // namespace wbt::workload
