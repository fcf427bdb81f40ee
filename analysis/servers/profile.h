// All that the analysis knows of one kind of server. docs/contributing.md says how to add one.
#pragma once

#include <memory>
#include <span>

#include "analysis/import/import.h"
#include "analysis/report/report.h"

namespace wbt {

enum class Job : std::uint8_t { outsider, unknown, clients, replay, checkpoints, other };

// Who feels a task's waiting.
enum class Audience : std::uint8_t {
    load,
    replay,      // the load may, but a standby that falls behind is harm in itself
    neighbour,   // its own clients, who are not the load's
    background,  // nobody
};

struct Role {
    Job job = Job::outsider;         // `unknown` for the process of a server that the trace does not describe
    bool is_crowd = false;           // many processes have it, and are spoken of together
    bool flushes_routinely = false;  // nobody minds that it waits for its own flush
    bool is_helper = false;          // it does I/O for the clients' processes, and has no client of its own
};

// What the rules of advice work from: work of one kind that took a large share of some waiting: the parts of
// one cause, detail and program.
struct Suspect {
    const Origin* origin = nullptr;  // of its largest part
    double ms = 0;
    double others_ms = 0;       // how much of that fell on others, or on its process's other work
    double delayed_log_ms = 0;  // how much of that fell on syncs of a server's log
    std::string charge;         // "kernel writeback (background) of ... was 64% of the stalled time"

    bool own() const { return others_ms < ms / 20; }
    bool is(Cause cause) const { return origin->cause == cause; }
    bool is(Cause cause, Detail detail) const { return is(cause) && origin->detail == detail; }
    std::string_view role() const { return origin->process ? origin->process->role : std::string_view(); }
    std::string_view comm() const { return origin->process ? origin->process->comm : std::string_view(); }

    // The action, with the charge and the grounds as its evidence.
    Advice advise(std::string action, const std::string& grounds = "") const {
        return {std::move(action), grounds.empty() ? charge : charge + "; " + grounds};
    }
};

struct ServerFile {
    std::string name;      // as the server calls it: "base/5/16397.1"
    std::string kind;      // "relation", "free space map", ...
    std::string relation;  // the table or index; empty when unknown
    std::string label;     // for people: "base/5/16397.1 (orders)"
};

// Takes the checkpoints from a server's log.
class LogReader {
  public:
    virtual ~LogReader() = default;
    // False when the line is not from this server. `indented` says that a tab came before it.
    virtual bool read(std::string_view line, bool indented, const std::string& file) = 0;
    // These two mend lines that a mail program folded.
    virtual bool lacks_its_end(std::string_view line) const = 0;
    virtual bool starts_a_record(std::string_view line) const = 0;
    virtual void end_file(const std::string& file, Logs& logs) = 0;
    virtual Result<void> finish(Logs& logs) = 0;
};

// Lists are blank-separated.
struct ProfileWords {
    std::string_view name;           // its key in Metadata::servers
    std::string_view title;          // "PostgreSQL"; empty without a log to read
    std::string_view programs;       // the names by which its processes are recognised
    std::string_view record_option;  // makes `record` describe it
    std::string_view load_tool;
    // What --redact leaves, because every installation has it.
    std::string_view public_programs, public_files, public_values;
    std::string_view numbered_folders;  // less any number of their own; below them is_numbered_file() counts
};

// A `server` is what the trace says about it, which is nothing when the recorder did not describe it.
class Profile : public ProfileWords {
  public:
    explicit Profile(const ProfileWords& words) : ProfileWords(words) {}
    virtual ~Profile() = default;

    // `path` is the file that the process is working on, and may be empty.
    virtual Role role_of(const Server& server, const Process& process, std::string_view path) const = 0;
    virtual bool is_log(const Server& server, std::string_view path) const = 0;
    // Best first. It is asked about every suspect, its own processes or not, even where the server does not
    // run. It never advises what the trace shows to be set already.
    virtual std::vector<Advice> advise(const Server& server, const Report& report,
                                       const Suspect& suspect) const = 0;

    virtual std::vector<Advice> advise_without_trace(const Report&) const { return {}; }
    virtual std::optional<ServerFile> file_at(const Server&, std::string_view /*path*/) const { return {}; }
    virtual bool holds_log_lock(const Server&, const Site&) const { return false; }
    // A log file that is being filled in advance, so that its bytes are no records.
    virtual bool is_spare_log(std::string_view /*path*/) const { return false; }
    virtual bool is_numbered_file(std::string_view /*name*/) const { return false; }
    virtual std::unique_ptr<LogReader> log_reader(const ImportOptions&) const { return nullptr; }
};

std::span<const Profile* const> all_profiles();

// The servers of one trace, whose metadata must outlive this. Where the recorder described any, those alone
// count; otherwise each profile goes by names.
class Servers {
  public:
    explicit Servers(const Metadata& metadata);

    Role role_of(const Process& process, std::string_view path) const;
    // A load feels its own waits and its servers', not those of background work or of neighbours. Without a
    // described server, nobody is known to be a neighbour.
    Audience audience_of(const Site& site) const;
    bool is_felt(const Site& site) const { return audience_of(site) <= Audience::replay; }
    bool is_log(std::string_view path) const;
    bool is_spare_log(std::string_view path) const;
    bool holds_log_lock(const Site& site) const;
    std::optional<ServerFile> file_at(std::string_view path) const;

    // For people. A file of no server is relative to the only traced path. Not yet made printable.
    std::string file_label(std::string_view path) const;

    // Empty when the trace does not describe it.
    const Server& described(const Profile& profile) const;

  private:
    const Metadata& metadata_;
    std::vector<std::pair<const Profile*, const Server*>> known_;
    bool any_described_;
};

}  // namespace wbt
