// What is concluded from a report whose measurements are complete.
#pragma once

#include "analysis/report/builder.h"
#include "analysis/servers/profile.h"

namespace wbt {

void conclude(Report& report, const LoadAccount& account);

// The steps of that, in their order.
void add_outcome(Report& report);  // and the blind spots
void add_verdict(Report& report);
void add_advice(Report& report);  // the incidents' and the stalls' too; docs/advice.md lists the rules
void add_episodes(Report& report);

// "2 incidents held up 31 tasks; the longest wait was 1.3 s."
std::string harm_sentence(const Report& report);

// Parts of the verdict. The second is empty unless the load asks for more than the server can do.
std::string untraced_verdict(const Report& report);
std::string overload_words(const Report& report);

// For a suspect on which no profile has anything: how a program writes, the kernel, mounts, limits and disks.
std::vector<Advice> general_advice(const Report& report, const Suspect& suspect, const Role& role);
// Where nothing can be set: the job to move or slow down.
std::optional<Advice> advice_on_job(const Suspect& suspect, const Role& role);

}  // namespace wbt
