#include "userspace/experiment/results_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <random>

#include "analysis/base/json.h"
#include "userspace/experiment/runner.h"
#include "userspace/sys/user.h"

namespace wbt::experiment {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "experiment.json";
constexpr const char* elsewhere = "name a new directory with -o";

void give_to_caller(const fs::path& path) {
    if (const auto caller = sudo_caller_ids()) std::ignore = lchown(path.c_str(), caller->uid, caller->gid);
}

Result<std::uint32_t> begin(const fs::path& manifest, const ResultsDirectory::Identity& identity) {
    // Small enough for the driver's --seed, with the round added.
    const std::uint32_t seed = std::random_device()() % 1'000'000'000;
    WBT_CHECK(write_new_file(
        manifest, dump_json({{"schema", json_schema}, {"seed", seed}, {"plan", identity}}) + "\n"));
    return seed;
}

bool holds_finished_runs(const fs::path& directory) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(directory, error)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(side_names[0]) || name.starts_with(side_names[1])) return true;
    }
    return static_cast<bool>(error);
}

Result<std::uint32_t> resume(const fs::path& manifest, const ResultsDirectory::Identity& identity) {
    const std::string directory = manifest.parent_path();
    const auto text = read_kernel_file(manifest);
    if (!text) return fail(directory + " is not empty, and holds no experiment that can be read", elsewhere);
    try {
        const Json stored = Json::parse(*text);
        // Through JSON and back, as the stored values went.
        const Json wanted = Json::parse(dump_json(identity));
        for (const auto& entry : wanted.items()) {
            const Json before = stored.at("plan").value(entry.key(), Json(""));
            if (before == entry.value()) continue;
            // The user has corrected an option that no run got past.
            if (!holds_finished_runs(directory) && unlink(manifest.c_str()) == 0)
                return begin(manifest, identity);
            return fail(fmt::format("{} holds another experiment: its {} is {}, not {}", directory,
                                    entry.key(), dump_json(before), dump_json(entry.value())),
                        fmt::format("give the same options to resume it, or {}", elsewhere));
        }
        return stored.at("seed").get<std::uint32_t>();
    } catch (const Json::exception& error) {
        return fail(fmt::format("{} is damaged: {}", manifest.string(), error.what()), elsewhere);
    }
}

}  // namespace

Result<UniqueFd> ResultsDirectory::create(const fs::path& name) {
    if (mkdir(name.c_str(), 0700) == 0) {
        give_to_caller(name);
    } else if (errno != EEXIST) {
        return fail_errno(errno, "cannot create " + name.string(), elsewhere);
    }
    UniqueFd lock(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock) return fail_errno(errno, "cannot use " + name.string(), elsewhere);
    return lock;
}

Result<ResultsDirectory> ResultsDirectory::open(const fs::path& path, const Identity& identity) {
    // "link/" would be followed in spite of O_NOFOLLOW.
    const fs::path name = path.has_filename() ? path : path.parent_path();
    WBT_TRY(lock, create(name));
    if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return fail("another wbtrace ab is running in " + name.string(), elsewhere);
    }
    std::error_code error;
    const fs::path manifest = name / manifest_name;
    WBT_TRY(seed, fs::is_empty(name, error) ? begin(manifest, identity) : resume(manifest, identity));
    return ResultsDirectory(name, std::move(lock), seed);
}

bool ResultsDirectory::has(const std::string& run) const {
    std::error_code error;
    return fs::exists(path_ / (run + log_ending), error);
}

Result<void> ResultsDirectory::keep(const fs::path& from, const std::string& run,
                                    const std::string& kept_as) const {
    for (const char* ending : all_endings) {
        const fs::path source = from / (run + ending), target = path_ / (kept_as + ending);
        std::error_code error;
        // A guest could have left a link.
        if (!fs::is_regular_file(fs::symlink_status(source, error))) continue;
        give_to_caller(source);
        if (fs::exists(fs::symlink_status(target, error))) {
            return fail(target.string() + " already exists, and wbtrace overwrites nothing", "remove it");
        }
        fs::rename(source, target, error);
        if (error) return fail_errno(error.value(), "cannot create " + target.string());
    }
    return {};
}

std::string ResultsDirectory::name_for_broken(const std::string& run) const {
    for (unsigned number = 1;; ++number) {
        if (std::string name = fmt::format("broken{}-{}", number, run); !has(name)) return name;
    }
}

}  // namespace wbt::experiment
