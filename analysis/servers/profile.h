// All that the analysis knows of one kind of server. docs/contributing.md says how to add one.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "analysis/base/dates.h"
#include "analysis/import/import.h"
#include "analysis/servers/suspect.h"

namespace wbt {

enum class Job : std::uint8_t {
    outsider,
    unknown,  // the process of a server that the trace does not describe
    clients,
    blocking,  // the clients stand still until it is done
    replay,
    checkpoints,
    backlog,  // background work for which the clients are held back when it falls behind
    other,
};

// Who feels a task's waiting.
enum class Audience : std::uint8_t {
    load,
    blocked,     // the load feels all of it, the price of the task's own bytes too
    replay,      // the load may, but a standby that falls behind is harm in itself
    neighbour,   // its own clients, who are not the load's
    background,  // nobody
};

// A thread at work on a file. It refers to what it is made from.
struct Doer {
    const Process& process;
    std::string_view path, thread;  // either may be empty
    Detail how = Detail::none;

    static Doer of(const Site& site);
    static Doer of(const Origin& origin);
    std::string_view file() const { return path.substr(path.rfind('/') + 1); }
};

class Profile;

struct Role {
    Job job = Job::outsider;
    std::string_view work;           // in the server's terms: "compaction"; empty when it has none for it
    bool is_crowd = false;           // many processes have it, and are spoken of together
    bool flushes_routinely = false;  // nobody minds that it waits for its own flush
    bool is_helper = false;          // it does I/O for the clients' processes, and has no client of its own
    bool holds_polled_lock = false;  // meanwhile the other writers of its files sleep and try again
    bool is_chore = false;           // a client does it between two of its commits
    bool idles_on_socket = false;    // so that asleep on a lock, it keeps a client waiting
    bool follows_the_load = false;   // nobody starts it, and it is as much as the clients write
    std::string_view rare_under;  // the setting on which this role rests, and under which such calls are few
    // Servers fills in these two, which are null for an outsider.
    const Profile* profile = nullptr;
    const Server* server = nullptr;
};

struct ServerFile {
    std::string name;      // as the server calls it: "base/5/16397.1"
    std::string kind;      // "relation", "free space map", ...
    std::string relation;  // the table or index; empty when unknown
    std::string label;     // for people: "base/5/16397.1 (orders)"
};

// How a server checkpoints, as far as a trace's events do not show it.
struct CheckpointHabits {
    bool makes_new_files = false;
    Micros timer = 0;              // 0 without one
    double completion_target = 0;  // the share of that which the writes are spread over
    bool counts_whole_seconds =
        false;  // its schedule begins with the wall clock's second, so it starts behind
    std::uint64_t flush_after = 0;
    std::uint64_t log_limit = 0;  // which starts one early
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

// Takes what a server says about its storage from its log, a line at a time, oldest first.
class NoticeReader {
  public:
    // `notice.time` is not set: the stretch ends at `end`.
    using Sink = std::function<void(const LogStamp& end, Notice notice)>;

    virtual ~NoticeReader() = default;
    // False when the line is not from this server.
    virtual bool read(std::string_view line, const Sink& sink) = 0;
    // Gives what is still under way, as lasting up to `more` after the last line.
    virtual void finish(Micros /*more*/, const Sink&) {}
};

// Lists are blank-separated.
struct ProfileWords {
    std::string_view name;           // its key in Metadata::servers
    std::string_view title;          // "PostgreSQL"
    std::string_view programs;       // the names by which its processes are recognised
    std::string_view record_option;  // makes `record` describe it
    std::string_view load_tool;
    // A trace describes at most one, from its start. Of other kinds it can describe several, at any time.
    bool is_sole = false;
    bool logs_throttling = false;  // and nothing but its log shows all of that
    // What --redact leaves, because every installation has it.
    std::string_view public_programs, public_files, public_values;
    std::string_view numbered_folders;  // less any number of their own; below them is_numbered_file() counts
};

// A `server` is what the trace says about it, which is nothing when the recorder did not describe it.
class Profile : public ProfileWords {
  public:
    explicit Profile(const ProfileWords& words) : ProfileWords(words) {}
    virtual ~Profile() = default;

    virtual Role role_of(const Server& server, const Doer& doer) const = 0;
    // Cheapest first. It is asked about the suspects that it gives a role. It never advises what the trace
    // shows to be set already.
    virtual std::vector<Advice> advise(const Server& server, const Report& report,
                                       const Suspect& suspect) const = 0;

    virtual bool holds(const Server& server, std::string_view path) const;
    virtual CheckpointHabits checkpoint_habits(const Server&) const { return {}; }
    // For a log that many processes write.
    virtual bool is_log(const Server&, std::string_view /*path*/) const { return false; }
    virtual std::vector<Advice> advise_without_trace(const Report&) const { return {}; }
    virtual std::optional<ServerFile> file_at(const Server&, std::string_view /*path*/) const { return {}; }
    virtual bool holds_log_lock(const Server&, const Site&) const { return false; }
    // A log file that is being filled in advance, so that its bytes are no records.
    virtual bool is_spare_log(std::string_view /*path*/) const { return false; }
    virtual bool is_numbered_file(std::string_view /*name*/) const { return false; }
    virtual std::unique_ptr<LogReader> log_reader(const ImportOptions&) const { return nullptr; }
    virtual std::unique_ptr<NoticeReader> notice_reader() const { return nullptr; }
    // Of each line that the notice reader knows, for advise_without_trace().
    virtual void note_figures(std::string_view /*line*/, LogFigures&) const {}
};

std::span<const Profile* const> all_profiles();
const Profile* profile_named(std::string_view name);  // or null

// The servers of one trace, whose metadata must outlive this. A profile goes by names where the trace does
// not describe its server.
class Servers {
  public:
    explicit Servers(const Metadata& metadata);

    Role role_of(const Doer& doer) const;
    std::string_view work_of(const Origin& origin) const;
    bool has_subject() const { return has_subject_; }
    // A load feels its own waits and its servers', not those of background work or of neighbours. Without a
    // subject, nobody is known to be a neighbour.
    Audience audience_of(const Site& site) const;
    bool is_felt(const Site& site) const { return audience_of(site) <= Audience::replay; }
    // Whether only its log would show that this server held its clients back, and that was not read.
    bool lacks_log(std::string_view profile, std::uint32_t pid) const;
    bool is_log(std::string_view path) const;
    bool is_spare_log(std::string_view path) const;
    bool holds_log_lock(const Site& site) const;
    std::optional<ServerFile> file_at(std::string_view path) const;

    // For people. A file of no server is relative to the only traced path. Not yet made printable.
    std::string file_label(std::string_view path) const;

  private:
    const Server& instance_for(const Profile& profile, const Doer& doer) const;

    const Metadata& metadata_;
    std::vector<std::pair<const Profile*, const Server*>> sole_;
    bool has_subject_ = false;
};

}  // namespace wbt
