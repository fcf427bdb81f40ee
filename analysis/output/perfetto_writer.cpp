#include "analysis/output/perfetto_writer.h"

#include <algorithm>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "analysis/base/text.h"

namespace wbt {
namespace {

using protozero::pbf_writer;

// Field numbers of Perfetto's protos/perfetto/trace/perfetto_trace.proto.
constexpr std::uint32_t trace_packet = 1;
namespace packet {
constexpr std::uint32_t timestamp = 8, sequence_id = 10, track_event = 11, track_descriptor = 60;
}
namespace descriptor {
constexpr std::uint32_t uuid = 1, name = 2, process = 3, thread = 4, parent = 5, counter = 8;
constexpr std::uint32_t pid = 1, tid = 2, thread_name = 5, process_name = 6, unit_name = 6;
}  // namespace descriptor
namespace event {
constexpr std::uint32_t annotation = 4, type = 9, track = 11, name = 23, double_value = 44;
constexpr std::uint32_t annotation_name = 10, annotation_text = 6;
}  // namespace event

enum class EventType : std::int32_t { begin = 1, end = 2, instant = 3, counter = 4 };

constexpr std::uint32_t our_sequence = 1;

template <class Fill>
void add_event(std::string& bytes, PerfettoWriter::Track track, double time_s, EventType type,
               const Fill& fill) {
    pbf_writer trace(bytes);
    pbf_writer outer(trace, trace_packet);
    outer.add_uint64(packet::timestamp, std::llround(std::max(time_s, 0.0) * 1e6) * 1000);
    outer.add_uint32(packet::sequence_id, our_sequence);
    pbf_writer message(outer, packet::track_event);
    message.add_enum(event::type, static_cast<std::int32_t>(type));
    message.add_uint64(event::track, track);
    fill(message);
}

void add_name_and_notes(pbf_writer& message, std::string_view name, const PerfettoWriter::Notes& notes) {
    message.add_string(event::name, printable(name));
    for (const auto& [label, text] : notes) {
        if (text.empty()) continue;
        pbf_writer note(message, event::annotation);
        note.add_string(event::annotation_name, printable(label));
        note.add_string(event::annotation_text, printable(text));
    }
}

}  // namespace

template <class Fill>
PerfettoWriter::Track PerfettoWriter::describe(const Fill& fill) {
    pbf_writer trace(bytes_);
    pbf_writer outer(trace, trace_packet);
    outer.add_uint32(packet::sequence_id, our_sequence);
    pbf_writer message(outer, packet::track_descriptor);
    message.add_uint64(descriptor::uuid, ++last_track_);
    fill(message);
    return last_track_;
}

PerfettoWriter::Track PerfettoWriter::track(std::string_view name) {
    return describe([&](pbf_writer& message) { message.add_string(descriptor::name, printable(name)); });
}

PerfettoWriter::Track PerfettoWriter::counter_track(Track parent, std::string_view name,
                                                    std::string_view unit) {
    return describe([&](pbf_writer& message) {
        message.add_string(descriptor::name, printable(name));
        message.add_uint64(descriptor::parent, parent);
        pbf_writer(message, descriptor::counter).add_string(descriptor::unit_name, std::string(unit));
    });
}

PerfettoWriter::Track PerfettoWriter::process_track(std::uint32_t pid, std::string_view name) {
    return describe([&](pbf_writer& message) {
        pbf_writer process(message, descriptor::process);
        process.add_uint32(descriptor::pid, pid);
        process.add_string(descriptor::process_name, printable(name));
    });
}

PerfettoWriter::Track PerfettoWriter::thread_track(std::uint32_t pid, std::uint32_t tid,
                                                   std::string_view name) {
    return describe([&](pbf_writer& message) {
        pbf_writer thread(message, descriptor::thread);
        thread.add_uint32(descriptor::pid, pid);
        thread.add_uint32(descriptor::tid, tid);
        thread.add_string(descriptor::thread_name, printable(name));
    });
}

void PerfettoWriter::begin(Track track, double time_s, std::string_view name, const Notes& notes) {
    add_event(bytes_, track, time_s, EventType::begin,
              [&](pbf_writer& message) { add_name_and_notes(message, name, notes); });
}

void PerfettoWriter::end(Track track, double time_s) {
    add_event(bytes_, track, time_s, EventType::end, [](pbf_writer&) {});
}

void PerfettoWriter::instant(Track track, double time_s, std::string_view name, const Notes& notes) {
    add_event(bytes_, track, time_s, EventType::instant,
              [&](pbf_writer& message) { add_name_and_notes(message, name, notes); });
}

void PerfettoWriter::count(Track track, double time_s, double value) {
    add_event(bytes_, track, time_s, EventType::counter,
              [&](pbf_writer& message) { message.add_double(event::double_value, value); });
}

}  // namespace wbt
