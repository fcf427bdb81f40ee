// Runs the rounds of a plan that are not done yet, and compares the sides.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.h"
#include "userspace/experiment/results_directory.h"
#include "userspace/experiment/runner.h"

namespace wbt::experiment {

struct ExperimentObserver {
    std::function<void(double fraction, const std::string& label)> on_progress;
    std::function<void(const std::string& line)> on_note;
};

class Experiment {
  public:
    // `plan` and `runner` must outlive the experiment.
    static Result<Experiment> open(const Plan& plan, Runner& runner, const std::string& directory,
                                   ExperimentObserver observer);

    // Ends at a stop signal or at the first run that breaks. The finished runs stay.
    Result<void> run();

    Result<compare::Comparison> comparison(double margin_percent) const;

  private:
    Experiment(const Plan& plan, Runner& runner, ResultsDirectory directory, ExperimentObserver observer)
        : plan_(plan), runner_(runner), directory_(std::move(directory)), observer_(std::move(observer)) {}

    std::vector<Slot> slots_to_run() const;
    Result<void> run_slot(Slot slot, const std::function<void()>& on_tick);
    Result<compare::Run> read_run(const std::filesystem::path& directory, Slot slot) const;
    Failure report_broken(const std::filesystem::path& results, Slot slot, const RunEnd& end) const;
    std::string how_to_resume() const;

    const Plan& plan_;
    Runner& runner_;
    ResultsDirectory directory_;
    ExperimentObserver observer_;
};

}  // namespace wbt::experiment
