#include "userspace/experiment/experiment.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/base/text.h"
#include "analysis/compare/sequential.h"
#include "userspace/experiment/results_directory.h"
#include "userspace/experiment/run_files.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

namespace fs = std::filesystem;

// The number of rounds and the time limit are left out, so that they can be raised on resuming.
ResultsDirectory::Identity identity_of(const Plan& plan, const Runner& runner) {
    std::error_code error;
    ResultsDirectory::Identity identity{
        {"driver options", vm::shell_line(plan.driver_options)},
        {"fit", plan.fit},
        {"duration", format_ms(to_ms(plan.duration))},
        {"warm-up", format_ms(to_ms(plan.warm_up))},
        {"tracing", plan.traced ? "on" : "off"},
        {"user", plan.user},
        {"path", plan.in_guests()   ? ""
                 : plan.is_remote() ? plan.path
                                    : fs::canonical(plan.path, error).string()},
        {"preset", plan.workload},
        {"job", plan.job},
        {"set-up", plan.setup},
        {"environment", vm::shell_line(plan.environment)},
        {"bystander", plan.has_bystander ? "on" : ""},
        {"other machine", plan.remote.shell},
        {"guest", runner.setup()},
        {"guest disk size", plan.in_guests() ? format_bytes(plan.guest.disk_bytes) : ""}};
    for (std::size_t side = 0; side < side_names.size(); ++side) {
        const std::string name = side_names[side];
        identity[name + " options"] = plan.sides[side].options;
        identity[name + " command"] = plan.sides[side].command;
        identity[name + " sysctls"] = vm::shell_line(plan.sysctls_of(side));
        identity[name + " kernel arguments"] = plan.sides[side].kernel_args;
        identity[name + " boot command"] = plan.sides[side].boot;
        identity[name + " kernel"] = runner.kernel_image(side);
    }
    return identity;
}

std::string load_text(const Plan& plan) {
    if (!plan.job.empty()) return fmt::format(" Load: the fio job {}.", plan.job_name);
    if (plan.runs_commands()) return "";
    const std::string load = plan.workload.empty() ? "wbtrace run" : "the preset " + plan.workload;
    return fmt::format(" Load: {}{}{}{} for {}{:g} s after {:g} s of warm-up.", load,
                       plan.fit.empty() ? "" : " --like TRACE", plan.driver_options.empty() ? "" : " ",
                       vm::shell_line(plan.driver_options), plan.fit_sets_duration ? "at least " : "",
                       to_seconds(plan.duration), to_seconds(plan.warm_up));
}

class Experiment {
  public:
    Experiment(const Plan& plan, Runner& runner, const ResultsDirectory& directory,
               const ExperimentObserver& observer, compare::Terms terms)
        : plan_(plan),
          runner_(runner),
          directory_(directory),
          observer_(observer),
          terms_(std::move(terms)),
          slots_(schedule(plan.rounds, directory.seed())) {
        terms_.paired = terms_.are_distinct = true;
    }

    // Kept runs go through the same steps as new ones, so a finished experiment ends at the same round again.
    Result<compare::Comparison> run() {
        if (kept_count() > 0) observer_.on_note(fmt::format("resuming: {} are done", kept_text()));
        compare::Verdict previous = compare::Verdict::inconclusive;
        for (unsigned round = 1;; ++round) {
            for (const Slot slot : std::span(slots_).subspan(2 * (round - 1), 2)) WBT_CHECK(take(slot));
            if (round == 1) WBT_CHECK(check_first_round());
            const bool is_late = plan_.time_limit && round > 1 && spent_ + spent_ / round > *plan_.time_limit;
            const bool is_last = round == plan_.rounds || is_late;
            if (!is_last && !(plan_.time_limit && compare::is_look(round))) continue;
            WBT_TRY(result, comparison(plan_.time_limit ? compare::risk_share_at(round, is_last) : 1));
            if (is_last || compare::is_settled(result, previous)) {
                result.setup = setup_text(is_last);
                return std::move(result);
            }
            previous = result.verdict;
            observer_.on_note(fmt::format("{} after {} rounds; going on", name_of(previous), round));
        }
    }

  private:
    Result<compare::Comparison> comparison(double risk_share) const {
        compare::Terms terms = terms_;
        terms.risk_share *= risk_share;
        WBT_TRY(result, compare::compare_runs(sides_[0], sides_[1], terms));
        const auto has_waited = [](const compare::Run& run) {
            return run.waiting && !run.waiting->kinds_by_call.empty();
        };
        if (!plan_.victims.empty() && !std::ranges::any_of(sides_[0], has_waited) &&
            !std::ranges::any_of(sides_[1], has_waited))
            return fail("--pid, --comm and --cgroup match nobody who waited in any run", how_to_resume());
        if (plan_.is_remote() && plan_.sides[0].boot != plan_.sides[1].boot &&
            sides_[0][0].facts.at("kernel build") == sides_[1][0].facts.at("kernel build"))
            result.warnings.emplace_back(
                "the two boot commands started the same kernel, with the same arguments");
        const auto busy = std::ranges::find(result.metrics, "cpu.busy", &compare::Metric::name);
        if (runner_.has_noisy_cpu() && busy != result.metrics.end() &&
            std::max(busy->judgement.before, busy->judgement.after) > 80) {
            result.warnings.emplace_back(
                "the emulated CPU limits this load, so the host's noise is in every figure: add --clock "
                "instructions, or lower --disk-speed");
        }
        return std::move(result);
    }

    // A mistake in the plan should not wait for the last round to show.
    Result<void> check_first_round() const {
        if (plan_.rounds == 1 || directory_.has(slots_[2].name())) return {};
        WBT_TRY(result, comparison(1));
        for (const std::string& warning : result.warnings) observer_.on_note("warning: " + warning);
        return {};
    }

    std::string setup_text(bool is_last) const {
        std::string text = "The rounds were interleaved in random order";
        if (plan_.time_limit) text += is_last ? ", until their limit" : ", until no more were needed";
        text += "." + load_text(plan_);
        if (!runner_.setup().empty()) text += " " + runner_.setup();
        if (const VictimFilter& victims = plan_.victims; !victims.empty()) {
            std::vector<std::string> names(victims.comms.begin(), victims.comms.end());
            names.insert(names.end(), victims.cgroups.begin(), victims.cgroups.end());
            for (const std::uint32_t pid : victims.pids) names.push_back(fmt::format("pid {}", pid));
            text += fmt::format(" Only the waiting of {} counts.", fmt::join(names, ", "));
        }
        if (!plan_.sysctls.empty()) text += fmt::format(" Sysctls: {}.", fmt::join(plan_.sysctls, ", "));
        return text;
    }

    Result<void> take(Slot slot) {
        if (!directory_.has(slot.name())) {
            // A load of ours warms up in every run, and a machine that boots keeps nothing from one to the
            // next.
            if (!std::exchange(is_warm_, true) && plan_.runs_commands() && !plan_.boots() &&
                plan_.warm_up > 0) {
                for (const std::size_t side : {0, 1}) WBT_CHECK(make({0, side}));
            }
            WBT_CHECK(make(slot));
        }
        WBT_TRY(run, read_run(plan_, directory_.path(), slot));
        if (plan_.in_guests()) run.facts["kernel image"] = runner_.kernel_image(slot.side);
        sides_[slot.side].push_back(std::move(run));
        spent_ += time_taken(directory_.path() / (slot.name() + log_ending));
        return {};
    }

    void show_progress(Slot slot, Micros running) const {
        const auto done = static_cast<double>(sides_[0].size() + sides_[1].size());
        const double each_s =
            spent_ > 0 ? to_seconds(spent_) / done : to_seconds(plan_.warm_up + plan_.duration);
        const double past_s = each_s * done + std::min(to_seconds(running), 0.95 * each_s);
        const double all_s = std::min(each_s * 2 * plan_.rounds,
                                      std::max(to_seconds(plan_.time_limit.value_or(INT64_MAX)), 4 * each_s));
        std::string label = slot.round == 0 ? "warm-up" : fmt::format("round {}", slot.round);
        if (slot.round > 0 && !plan_.time_limit) label += fmt::format(" of {}", plan_.rounds);
        label += fmt::format(", {}", side_names[slot.side]);
        if (done > 0) {
            label += fmt::format(", {} {:.0f} s left", plan_.time_limit ? "at most" : "about",
                                 std::max(all_s - each_s * done, 0.0));
        }
        observer_.on_progress(std::min(past_s / all_s, 1.0), label);
    }

    // A machine that fell back to its default kernel would make one side pass for the other.
    std::string trouble_with(const fs::path& results, Slot slot) const {
        const auto run = read_run(plan_, results, slot);
        if (!run) return run.error().message;
        if (!plan_.is_remote() || sides_[slot.side].empty()) return "";
        const std::string &first = sides_[slot.side][0].facts.at("kernel build"),
                          &now = run->facts.at("kernel build");
        return now == first ? ""
                            : fmt::format("the other machine runs {}, where this side had {}", now, first);
    }

    Result<void> make(Slot slot) {
        const Micros start = trace_now();
        const auto on_tick = [&] { show_progress(slot, trace_now() - start); };
        on_tick();
        WBT_TRY(results, vm::ScratchDirectory::create(directory_.path()));
        auto end = runner_.run({slot, directory_.seed(), results.path(), on_tick});
        // An interrupted run ends cleanly, but is too short to count.
        if (stop_signal() != 0) return fail("interrupted", how_to_resume());
        WBT_CHECK(end);
        if (end->status == 0 && end->trouble.empty()) end->trouble = trouble_with(results.path(), slot);
        if (end->status != 0 || !end->trouble.empty()) return report_broken(results.path(), slot, *end);
        if (slot.round == 0) return {};
        WBT_CHECK(note_time_taken(results.path() / (slot.name() + log_ending), trace_now() - start));
        return directory_.keep(results.path(), slot.name(), slot.name());
    }

    Failure report_broken(const fs::path& results, Slot slot, const RunEnd& end) const {
        const std::string name = directory_.name_for_broken(slot.name());
        if (const auto kept = directory_.keep(results, slot.name(), name); !kept)
            return Failure(kept.error());
        for (const char* ending : {log_ending, console_ending}) {
            if (ending == console_ending && end.trouble.empty()) continue;
            const fs::path file = directory_.path() / (name + ending);
            const std::vector<std::string> lines = telling_lines(file);
            if (!lines.empty()) observer_.on_note(fmt::format("from {}:", file.string()));
            for (const std::string& line : lines) observer_.on_note("  | " + line);
        }
        if (!plan_.runs_commands() && end.status == 2) {
            return fail_usage(
                fmt::format("the {} refused the options of the {} side",
                            plan_.runs_driver() ? "driver" : "preset", side_names[slot.side]),
                plan_.runs_driver() ? "wbtrace run --help" : "it takes --block-size, --file-size and --jobs");
        }
        const std::string why =
            end.trouble.empty() ? fmt::format("it exited with status {}", end.status) : end.trouble;
        return fail(fmt::format("run {} broke: {}", slot.name(), why), how_to_resume());
    }

    std::uint64_t kept_count() const {
        return std::ranges::count_if(slots_, [&](Slot slot) { return directory_.has(slot.name()); });
    }

    std::string kept_text() const {
        return fmt::format("{}{} runs", kept_count(),
                           plan_.time_limit ? "" : fmt::format(" of {}", slots_.size()));
    }

    std::string how_to_resume() const {
        const fs::path& path = directory_.path();
        return fmt::format("the same command with -o {} resumes; {} are kept there",
                           shell_quoted((plan_.is_step ? path.parent_path() : path).string()), kept_text());
    }

    const Plan& plan_;
    Runner& runner_;
    const ResultsDirectory& directory_;
    const ExperimentObserver& observer_;
    compare::Terms terms_;
    std::vector<Slot> slots_;
    std::array<std::vector<compare::Run>, 2> sides_;
    Micros spent_ = 0;
    bool is_warm_ = false;
};

}  // namespace

Result<compare::Comparison> conduct(const Plan& plan, Runner& runner, const std::string& directory,
                                    const ExperimentObserver& observer, compare::Terms terms) {
    WBT_TRY(results, ResultsDirectory::open(directory, identity_of(plan, runner)));
    observer.on_note("keeping every run in " + directory);
    return Experiment(plan, runner, results, observer, std::move(terms)).run();
}

}  // namespace wbt::experiment
