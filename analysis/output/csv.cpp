
#include <fmt/core.h>

#include <cmath>

#include "analysis/base/text.h"
#include "analysis/output/story.h"
#include "analysis/output/victims.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

using Number = std::optional<double>;
// In words, for each incident. One can have thousands of rows.
using Causes = std::vector<std::string>;

// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes
// first. Where the list separator is a semicolon, a cell also starts after each of those.
std::string quoted_text(std::string_view untrusted) {
    std::string field = "\"";
    bool at_cell_start = true;
    for (const char letter : printable(untrusted)) {
        if (at_cell_start && std::string_view("=+-@").find(letter) != std::string_view::npos) field += '\'';
        at_cell_start = letter == ';' || (at_cell_start && (letter == ' ' || letter == '"'));
        field.append(letter == '"' ? 2 : 1, letter);
    }
    return field + '"';
}

// Writes either the names of the fields or their values, so that the two cannot drift apart.
class Row {
  public:
    Row(std::string& out, bool header) : out_(out), header_(header) {}

    void number(std::string_view prefix, std::string_view name, std::string_view suffix, Number value) {
        if (header_) {
            out_ += fmt::format("{}{}{}", prefix, name, suffix);
        } else if (value && std::isfinite(*value)) {
            out_ += fmt::format("{}", std::round(*value * 1000) / 1000);
        }
        out_ += ',';
    }

    void number(std::string_view name, Number value) { number("", name, "", value); }

    void text(std::string_view name, std::string_view value) {
        out_ += header_ ? std::string(name) : value.empty() ? "" : quoted_text(value);
        out_ += ',';
    }

    void finish() { out_.back() = '\n'; }

  private:
    std::string& out_;
    bool header_;
};

template <class T>
Number when(bool known, T value) {
    return known ? Number(static_cast<double>(value)) : std::nullopt;
}

void add_latency(Row& row, std::string_view prefix, const Latency& latency) {
    for (const auto& [name, figure] : latency_figures) {
        if (figure != &Latency::p999) row.number(prefix, name, "_ms", latency.*figure);
    }
}

void add_culprit(Row& row, const Origin* origin, double share) {
    const Process* process = origin ? origin->process.get() : nullptr;
    row.text("culprit_cause", origin ? name_of(origin->cause) : "");
    row.text("culprit_detail", origin ? name_of(origin->detail) : "");
    row.number("culprit_pid", when(process, process ? process->pid : 0));
    row.text("culprit_comm", process ? process->comm : "");
    row.text("culprit_path", origin ? origin->path : "");
    row.number("culprit_share", when(origin, share));
}

void add_causes(Row& row, const Interval& interval, bool traced) {
    const PerCause<double> waited = sum_by_cause(interval.blame);
    row.number("waited_ms", when(traced, interval.waited_ms));
    for (std::size_t cause = 0; cause < cause_count; ++cause) {
        row.number("waited_", name_of(static_cast<Cause>(cause)), "_ms", when(traced, waited[cause]));
    }
    for (std::size_t cause = 0; cause < cause_count; ++cause) {
        row.number("disk_", name_of(static_cast<Cause>(cause)), "_bytes",
                   when(traced, interval.disk_bytes[cause]));
    }
}

// These come last, since scripts may count the columns before them.
void add_answer(Row& row, const Report& report, const Interval& interval, const Causes& causes) {
    const auto index = report.incident_of(interval);
    const Incident* incident = index ? &report.incidents[*index] : nullptr;
    row.number("incident", when(incident, index.value_or(0) + 1));
    row.number("incident_storage",
               incident ? when(incident->storage.has_value(), incident->storage == true) : Number());
    row.text("outcome", name_of(report.outcome));
    std::string kinds;
    for (const BlindSpot& spot : report.blind_spots) kinds += (kinds.empty() ? "" : " ") + name_of(spot.kind);
    row.text("blind_spots", kinds);
    const Task* task = interval.culprit ? interval.culprit->origin->task.get() : nullptr;
    row.text("culprit_thread", task != nullptr ? task->name : "");
    row.text("culprit_query", task != nullptr ? task->session.query : "");
    row.text("started_at", iso_words(report, interval.start_s));
    row.number("incident_worst_ms", incident ? when(incident->worst_ms > 0, incident->worst_ms) : Number());
    row.text("incident_because_of", index ? causes[*index] : "");
}

// Number 0 is the run as a whole.
void add_incident(Row row, const Report& report, const Incident& incident, std::size_t number) {
    const Part* top = incident.culprits.empty() ? nullptr : incident.culprits.data();
    row.number("incident", when(number > 0, number));
    row.text("started_at", iso_words(report, incident.start_s));
    row.number("start_s", incident.start_s);
    row.number("end_s", incident.end_s);
    row.number("worst_ms", when(incident.worst_ms > 0, incident.worst_ms));
    row.number("lowest_tps", report.lowest_tps(incident));
    row.text("held_up", held_up_words(incident));
    row.text("because_of", number > 0 ? because_words(report, incident) : "");
    row.text("advice", incident.advice.empty() ? "" : std::string(incident.advice[0].action));
    row.text("advice_price", incident.advice.empty() ? "" : std::string(incident.advice[0].price));
    row.number("storage", when(incident.storage.has_value(), incident.storage == true));
    add_culprit(row, top ? top->origin.get() : nullptr, top ? top->ms / total_ms(incident.culprits) : 0);
    row.text("outcome", name_of(report.outcome));
    row.text("verdict", report.verdict);
    row.finish();
}

void add_interval(Row row, const Report& report, const Interval& interval, const Causes& causes) {
    const bool traced = report.metadata.traced;
    const DirtyMemory memory = interval.dirty.value_or(DirtyMemory{});
    row.number("start_s", interval.start_s);
    row.number("end_s", interval.end_s);
    row.number("tps", interval.tps());
    add_latency(row, "latency_", interval.load ? interval.load->latency : Latency{});
    row.number("syncs_per_s", traced && interval.length_s() > 0 ? interval.syncs_per_s() : std::nullopt);
    add_latency(row, "sync_", interval.sync_ms);
    row.number("spike", interval.spike ? 1 : 0);
    row.text("checkpoint_phase", name_of(interval.phase));
    add_culprit(row, interval.culprit ? interval.culprit->origin.get() : nullptr, interval.culprit_share);
    row.number("longest_stall_ms", when(traced, interval.longest_stall_ms));
    add_causes(row, interval, traced);
    row.number("flushes", when(traced, interval.flushes));
    row.number("dirty_bytes", when(interval.dirty.has_value(), memory.dirty));
    row.number("writeback_bytes", when(interval.dirty.has_value(), memory.writeback));
    row.number("background_threshold_bytes", when(interval.dirty.has_value(), memory.background_threshold));
    row.number("threshold_bytes", when(interval.dirty.has_value(), memory.threshold));
    add_answer(row, report, interval, causes);
    row.finish();
}

}  // namespace

std::string render_csv(const Report& report) {
    std::string csv;
    Causes causes;
    for (const Incident& incident : report.incidents) causes.push_back(because_words(report, incident));
    add_interval(Row(csv, true), report, Interval{.end_s = 1}, causes);
    for (const Interval& interval : report.intervals) {
        add_interval(Row(csv, false), report, interval, causes);
    }
    return csv;
}

std::string render_summary_csv(const Report& report) {
    std::string csv;
    add_incident(Row(csv, true), report, {}, 0);
    for (const Incident& incident : report.incidents)
        add_incident(Row(csv, false), report, incident, report.number_of(incident));
    // Or a failing disk would read as a healthy run does.
    if (report.incidents.empty())
        add_incident(Row(csv, false), report, {report.start_s, report.start_s + report.duration_s}, 0);
    return csv;
}

}  // namespace wbt
