#include "analysis/redaction/redact.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "analysis/base/text.h"
#include "analysis/redaction/pseudonyms.h"
#include "analysis/trace/postgres_files.h"

namespace wbt {
namespace {

// "256kB", "0.9", "on", "fdatasync": a value that cannot be a name.
bool is_plain_value(std::string_view value) {
    const std::size_t unit = std::min(value.find_first_not_of("-0123456789."), value.size());
    const std::string rest = to_lower(trim(value.substr(unit)));
    if (unit > 0 && std::ranges::count(value, '.') > 1) return false;  // an address
    const std::string_view allowed =
        unit > 0
            ? "b k m g kb mb gb tb kib mib gib us ms s min h d %"
            : "on off true false yes no try local remote_write remote_apply minimal replica logical fsync "
              "fdatasync open_sync open_datasync pglz lz4 zstd sync worker io_uring counted";
    const std::vector<std::string_view> words = split(allowed, ' ');
    return rest.empty() || std::ranges::find(words, rest) != words.end();
}

class Redactor {
  public:
    void hide_names(Report& report, const std::vector<std::string>& input_files) {
        hide(report.metadata);
        for (const std::string& file : input_files) {
            names_.path(file);
            names_.path(file.substr(file.rfind('/') + 1));
        }
        hide(report.stalled_blame);
        hide(report.blame);
        for (Stall& stall : report.stalls) {
            hide(stall.site);
            hide(stall.blame);
        }
        for (Interval& interval : report.intervals) {
            hide(interval.blame);
            hide(interval.felt_blame);
            if (interval.culprit) hide(interval.culprit->origin);
            if (interval.load) interval.load->line.clear();
        }
        for (ProcessWaiting& waiting : report.processes) {
            hide(waiting.process);
            hide(waiting.blame);
        }
        for (Finding& finding : report.findings) hide(finding.site);
    }

    // Sentences come last, when every name is known.
    void hide_in_sentences(Report& report) {
        hide(report.advice);
        for (Stall& stall : report.stalls) hide(stall.advice);
        for (std::string& warning : report.warnings) warning = names_.text(warning);
        for (std::string& limitation : report.metadata.limitations) limitation = names_.text(limitation);
    }

  private:
    void hide(Metadata& metadata) {
        const std::string host = metadata.hostname;
        metadata.hostname = names_.name("host", host);
        names_.name("host", host.substr(0, host.find('.')));
        for (std::string& comm : metadata.victims.comms) comm = names_.program(comm);
        for (std::string& cgroup : metadata.victims.cgroups) cgroup = names_.path(cgroup);
        for (FileSystem& system : metadata.file_systems) {
            system.path = names_.path(system.path);
            system.mount_point = names_.path(system.mount_point);
            if (system.source != system.type) system.source = names_.path(system.source);
            system.options = mount_options(system.options);
            system.overlay_options = mount_options(system.overlay_options);
        }
        for (Disk& disk : metadata.disks) disk.backing_file = names_.path(disk.backing_file);
        std::map<std::string, std::string> settings;
        for (const auto& [key, value] : metadata.settings) settings.insert(setting(key, value));
        metadata.settings = std::move(settings);
    }

    std::pair<std::string, std::string> setting(const std::string& key, const std::string& value) {
        const std::string& relation = postgres_relation_prefix;
        if (key.starts_with(relation)) {
            return {relation + names_.path(key.substr(relation.size())), names_.name("table", value)};
        }
        if (value.find('/') != std::string::npos && !std::isdigit(static_cast<unsigned char>(value[0]))) {
            return {key, names_.path(value)};
        }
        // The kernel and wbtrace take their values from fixed lists; a server's can be anything.
        if (!key.starts_with("postgres.") || is_plain_value(value)) return {key, value};
        return {key, names_.name("value", value)};
    }

    std::string mount_options(std::string_view options) {
        const std::vector<std::string_view> chosen_from_a_list = split(
            "data errors discard compress compress-force space_cache dax fsync jqfmt proto sec xino", ' ');
        std::string hidden;
        for (const std::string_view option : split(options, ',')) {
            const std::size_t equals = option.find('=');
            const std::string_view key = option.substr(0, equals);
            const std::string_view value = equals == std::string_view::npos ? "" : option.substr(equals + 1);
            const bool plain = is_plain_value(value) ||
                               std::ranges::find(chosen_from_a_list, key) != chosen_from_a_list.end();
            hidden += hidden.empty() ? "" : ",";
            hidden += plain ? std::string(option) : std::string(key) + '=' + names_.path(value);
        }
        return hidden;
    }

    void hide(ProcessRef& process) {
        if (!process) return;
        ProcessRef& hidden = processes_[process->key];
        if (!hidden) {
            hidden = share(Process{.pid = process->pid,
                                   .comm = names_.program(process->comm),
                                   .cgroup = names_.path(process->cgroup),
                                   .role = process->role,
                                   .birth = process->birth});
        }
        process = hidden;
    }

    void hide(OriginRef& origin) {
        OriginRef& hidden = origins_[origin->key];
        if (!hidden) {
            Origin copy = *origin;
            if (!copy.process || !is_common_program(copy.process->comm)) copy.user_stack = nullptr;
            hide(copy.process);
            copy.path = names_.path(copy.path);
            hidden = share(std::move(copy));
        }
        origin = hidden;
    }

    void hide(SiteRef& site) {
        if (!site) return;
        Site copy = *site;
        hide(copy.process);
        copy.path = names_.path(copy.path);
        site = share(std::move(copy));
    }

    void hide(std::vector<Part>& parts) {
        for (Part& part : parts) hide(part.origin);
    }

    void hide(std::vector<Advice>& advice) {
        for (Advice& piece : advice) piece = {names_.text(piece.action), names_.text(piece.evidence)};
    }

    Pseudonyms names_;
    std::unordered_map<std::uint64_t, ProcessRef> processes_;
    std::unordered_map<std::uint64_t, OriginRef> origins_;
};

}  // namespace

Report redact(Report report, const std::vector<std::string>& input_files) {
    Redactor redactor;
    redactor.hide_names(report, input_files);
    redactor.hide_in_sentences(report);
    return report;
}

}  // namespace wbt
