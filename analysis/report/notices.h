// What the servers' logs say. Alone they give incidents, and beside a trace or a load they confirm them.
#pragma once

#include "analysis/report/report.h"
#include "analysis/trace/event.h"

namespace wbt {

class NoticeKeeper {
  public:
    explicit NoticeKeeper(const Metadata& metadata) : start_(metadata.start), traced_(metadata.traced) {}

    void add(const Notice& notice);
    // Once the report has its other incidents. It keeps what touches [from_s, to_s].
    void finish(double from_s, double to_s, Report& report);

  private:
    Micros start_;
    bool traced_;
    std::vector<LogNotice> notices_;
};

// Without a trace, each incident gets the advice that its own notices call for.
void add_advice_on_notices(Report& report);

// "etcd waited for a slow fdatasync of its WAL: 3 times, the longest 2.25 s"
std::string notice_words(const LogNotice& notice);

}  // namespace wbt
