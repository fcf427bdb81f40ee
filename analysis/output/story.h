// What is said of incidents and stalls, and in what order. The text and the page lay it out.
#pragma once

#include "analysis/output/phrases.h"

namespace wbt {

// Its words are not yet made printable.
struct Line {
    std::string_view label;  // "because of"
    std::string words;
    std::string share;         // "94%", for a part of some waiting
    std::optional<Part> part;  // that part
    std::string paste;         // a command or a setting
    std::vector<std::string> notes;
};
using Lines = std::vector<Line>;

// The incidents with one cause, told by the worst of them.
struct Story {
    const Incident* incident = nullptr;
    std::vector<const Incident*> repeats;  // in time order
};

// Worst first.
std::vector<Story> stories_of(const Report& report);
constexpr std::size_t most_stories = 3;

// "Incident 2: 2025-03-04 10:15:42 UTC, over after 2 s (seconds 870 to 872), checkpoint sync phase"
std::string incident_title(const Report& report, const Incident& incident);

// Who was held up, because of whom, and what to do. Only the leading story has all its advice.
Lines story_lines(const Report& report, const Story& story, bool leads);

// What bears a story out: who queued behind whom, the disk, and the grounds for the advice.
// It adds what the story of that rank, from 0, leaves out.
Lines evidence_lines(const Report& report, const Incident& incident, std::size_t rank);

// "94% kernel writeback ...", or why no culprit is named.
std::string because_words(const Report& report, const Incident& incident);

// The whole of it in one line.
std::string incident_sentence(const Report& report, const Incident& incident);

// One line for each cause and job, for the `most` largest.
Lines blame_lines(const Metadata& metadata, const std::vector<Part>& parts, double whole_ms, std::size_t most,
                  bool with_bytes);
Line advice_line(const Advice& advice, bool with_evidence);

// A server's warning can have advice, and no incident.
Lines loose_advice_lines(const Report& report);

// The load's figures or the syncs', in a line.
std::string figures_words(const Report& report);

}  // namespace wbt
