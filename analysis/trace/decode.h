// Turns the content of chunks back into values. Traces come from strangers, so all is checked here:
// the analysis may rely on non-null references, sane times and durations, and finite numbers.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt::stored {

std::optional<Metadata> decode_metadata(std::string_view content);

// Gives `sink` the events up to the first malformed one, and says whether it reached the end.
// No event may be earlier than `clock`, which advances with them.
bool decode_events(std::string_view content, Micros& clock, const EventSink& sink);

}  // namespace wbt::stored
