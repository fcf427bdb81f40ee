#include "analysis/trace/writer.h"

#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "analysis/trace/fields.h"
#include "analysis/trace/framing.h"

namespace wbt {
namespace {

using protozero::pbf_writer;

// Numbers the names of one chunk, from 1 for each type, and stores each at its first use.
class NameTable {
  public:
    template <class T>
    std::uint64_t number_of(const T& name);

    std::string bytes;

  private:
    std::array<std::unordered_map<std::uint64_t, std::uint64_t>, 4> numbers_;
};

// Leaves out the fields that are zero or empty.
class FieldWriter {
  public:
    FieldWriter(pbf_writer& message, NameTable& names) : message_(message), names_(names) {}

    template <class T>
    void operator()(unsigned field, const T& value) {
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
            if (value == T{}) return;
        }
        put(field, value);
    }
    void operator()(unsigned field, const std::string& text) {
        if (!text.empty()) put(field, text);
    }
    template <class T>
    void operator()(unsigned field, const std::optional<T>& value) {
        if (value) put(field, *value);
    }
    template <class T>
    void operator()(unsigned field, const std::shared_ptr<const T>& name) {
        if (name) put(field, names_.number_of(*name));
    }
    template <class T>
    void operator()(unsigned field, const std::vector<T>& list) {
        for (std::size_t at = 0; at < std::min(list.size(), stored::longest_list); ++at) put(field, list[at]);
    }
    void operator()(unsigned field, const std::map<std::string, std::string>& settings) {
        for (const auto& [name, value] : settings) put(field, std::pair(name, value));
    }

    template <class T>
    std::string encode(const T& value) {
        std::string bytes;
        pbf_writer message(bytes);
        stored::fields(value, FieldWriter(message, names_));
        return bytes;
    }

  private:
    template <class T>
    void put(unsigned field, const T& value) {
        if constexpr (std::same_as<T, std::string>) {
            message_.add_bytes(field, value.data(), std::min(value.size(), stored::longest_text));
        } else if constexpr (std::same_as<T, double>) {
            message_.add_double(field, value);
        } else if constexpr (std::is_signed_v<T>) {
            message_.add_sint64(field, value);
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            message_.add_uint64(field, static_cast<std::uint64_t>(value));
        } else {
            message_.add_message(field, encode(value));
        }
    }

    pbf_writer& message_;
    NameTable& names_;
};

template <class T>
std::uint64_t NameTable::number_of(const T& name) {
    auto& numbers = numbers_[stored::name_field<T> - stored::name_field<Process>];
    if (const auto known = numbers.find(name.key); known != numbers.end()) return known->second;
    // Encoding comes first, so that the names which this one uses are stored before it.
    pbf_writer table(bytes);
    const std::string encoded = FieldWriter(table, *this).encode(name);
    table.add_message(stored::name_field<T>, encoded);
    return numbers.emplace(name.key, numbers.size() + 1).first->second;
}

}  // namespace

class ChunkEncoder::State {
  public:
    NameTable names;
    std::string events;
    std::string scratch;
    Micros last_time = 0;
};

std::string trace_header(const Metadata& metadata) {
    std::string bytes;
    pbf_writer message(bytes);
    NameTable none;
    stored::fields(metadata, FieldWriter(message, none));
    return stored::frame_preamble() + stored::frame_chunk(stored::ChunkKind::metadata, bytes);
}

std::string trace_end() {
    return stored::frame_chunk(stored::ChunkKind::end, "");
}

ChunkEncoder::ChunkEncoder() : state_(std::make_unique<State>()) {}
ChunkEncoder::~ChunkEncoder() = default;

void ChunkEncoder::add(const Event& event) {
    State& chunk = *state_;
    chunk.scratch.clear();
    pbf_writer message(chunk.scratch);
    FieldWriter write(message, chunk.names);
    std::visit(
        [&](const auto& fact) {
            write(1, fact.time - std::exchange(chunk.last_time, fact.time));
            stored::fields(fact, write);
        },
        event);
    pbf_writer(chunk.events).add_message(stored::first_event + event.index(), chunk.scratch);
}

bool ChunkEncoder::empty() const {
    return state_->events.empty();
}

bool ChunkEncoder::full() const {
    return state_->events.size() + state_->names.bytes.size() >= mib;
}

std::string ChunkEncoder::finish() {
    const State done = std::exchange(*state_, {});
    return stored::frame_chunk(stored::ChunkKind::events, done.names.bytes + done.events);
}

}  // namespace wbt
