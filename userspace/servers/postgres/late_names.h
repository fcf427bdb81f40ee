// Names the tables and indexes whose files turn up during a trace.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "analysis/trace/event.h"
#include "userspace/servers/postgres/relations.h"

namespace wbt::postgres {

// The files that still lack a name, and when to ask about each. Nothing tells an uncommitted table from a
// dropped one, so a file waits as long again as it has waited so far.
class UnnamedFiles {
  public:
    void add(RelationFile file, Micros now);

    // The files for one question, all of one database; none unless one is due.
    std::vector<RelationFile> take_due(Micros now);

    // When take_due will next give any.
    Micros next_due() const { return next_due_; }

    void note_named(const std::string& name);
    void make_all_due();

  private:
    struct Waiting {
        RelationFile file;
        Micros since = 0, due = 0;
    };

    std::map<std::string, Waiting> waiting_;
    std::set<std::string> named_;
    Micros next_due_ = INT64_MAX;  // it may be too early
};

class LateNames {
  public:
    // The server's relations are those that have a name already.
    LateNames(Catalog catalog, Server server) : catalog_(std::move(catalog)), server_(std::move(server)) {}
    ~LateNames() { stop(); }

    // From any thread. It never waits for the server.
    void note_file(const std::string& path);

    // In between, `sink` gets RelationName events on a thread of this object's. A thrifty one soon asks far
    // less often, where new tables keep coming.
    void start(EventSink sink, bool thrifty);
    // Asks about all that is left, for at most a second.
    void stop();

  private:
    void run(const std::stop_token& stop, const EventSink& sink);
    void collect();
    // The pause that the server is owed for it; nothing when there was nothing to ask.
    std::optional<Micros> ask(Micros now, const EventSink& sink);

    Catalog catalog_;
    const Server server_;
    UnnamedFiles unnamed_;
    Micros pause_after_failure_ = 0;
    bool is_thrifty_ = false;
    Micros paid_until_ = 0;  // when the questions so far will have had their long pauses
    std::atomic<Micros> deadline_ = INT64_MAX;

    std::mutex mutex_;
    std::condition_variable_any woken_;
    std::map<std::string, RelationFile> noted_;
    std::jthread asker_;
};

}  // namespace wbt::postgres
