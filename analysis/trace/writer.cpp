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
    std::uint64_t number_of(const T& name) {
        Numbers& numbers = numbers_[stored::name_field<T> - stored::name_field<Process>];
        if (numbers.last.second == 0 || numbers.last.first != name.key)
            numbers.last = {name.key, find_or_store(name, numbers.by_key)};
        return numbers.last.second;
    }

    std::string bytes;

  private:
    using ByKey = std::unordered_map<std::uint64_t, std::uint64_t>;
    struct Numbers {
        ByKey by_key;
        std::pair<std::uint64_t, std::uint64_t> last;
    };

    template <class T>
    [[gnu::noinline]] std::uint64_t find_or_store(const T& name, ByKey& numbers);

    std::array<Numbers, 5> numbers_;
};

// One message. Nearly every event is a few numbers, and those are gathered without touching a string.
class Message {
  public:
    void add_number(unsigned field, std::uint64_t value) {
        if (used_ + 2 * std::size_t{protozero::max_varint_length} > numbers_.size()) rest();
        char* end = numbers_.data() + used_;
        end += protozero::add_varint_to_buffer(end, field << 3U);
        end += protozero::add_varint_to_buffer(end, value);
        used_ = end - numbers_.data();
    }

    // For a field of any other type.
    [[gnu::noinline]] pbf_writer rest() {
        bytes_.append(numbers_.data(), std::exchange(used_, 0));
        return pbf_writer(bytes_);
    }

    protozero::data_view finish() {
        if (bytes_.empty()) return {numbers_.data(), used_};
        rest();
        return bytes_;
    }

  private:
    std::array<char, 96> numbers_;
    std::size_t used_ = 0;
    std::string bytes_;
};

// Leaves out the fields that are zero or empty.
class FieldWriter {
  public:
    FieldWriter(Message& message, NameTable& names) : message_(message), names_(names) {}

    template <class T>
    void operator()(unsigned field, const T& value) {
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
            if (value == T{}) return;
        } else if constexpr (std::derived_from<T, std::string>) {
            if (value.empty()) return;
        }
        put(field, value);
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
    void operator()(unsigned field, const Settings& settings) {
        for (const auto& [name, value] : settings)
            put(field, std::pair<std::string, std::string>(name, value));
    }

  private:
    template <class T>
    void put(unsigned field, const T& value) {
        if constexpr (stored::StoredByName<T>) {
            put(field, name_of(value));
        } else if constexpr (std::derived_from<T, std::string>) {
            message_.rest().add_bytes(field, value.data(), std::min(value.size(), stored::longest_text));
        } else if constexpr (std::same_as<T, double>) {
            message_.rest().add_double(field, value);
        } else if constexpr (std::is_signed_v<T>) {
            message_.add_number(field, protozero::encode_zigzag64(value));
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            message_.add_number(field, static_cast<std::uint64_t>(value));
        } else {
            Message inner;
            stored::fields(value, FieldWriter(inner, names_));
            message_.rest().add_message(field, inner.finish());
        }
    }

    Message& message_;
    NameTable& names_;
};

template <class T>
std::uint64_t NameTable::find_or_store(const T& name, ByKey& numbers) {
    if (const auto known = numbers.find(name.key); known != numbers.end()) return known->second;
    // Encoding comes first, so that the names which this one uses are stored before it.
    Message message;
    stored::fields(name, FieldWriter(message, *this));
    pbf_writer(bytes).add_message(stored::name_field<T>, message.finish());
    return numbers.emplace(name.key, numbers.size() + 1).first->second;
}

}  // namespace

class ChunkEncoder::State {
  public:
    NameTable names;
    std::string events;
    Micros last_time = 0;
};

std::string trace_header(const Metadata& metadata) {
    Message message;
    NameTable none;
    const stored::Header header{metadata, stored_settings(metadata)};
    stored::fields(header, FieldWriter(message, none));
    return stored::frame_preamble() +
           stored::frame_chunk(stored::ChunkKind::metadata, message.finish().to_string());
}

std::string trace_end() {
    return stored::frame_chunk(stored::ChunkKind::end, "");
}

ChunkEncoder::ChunkEncoder() : state_(std::make_unique<State>()) {}
ChunkEncoder::~ChunkEncoder() = default;

[[gnu::flatten]] void ChunkEncoder::add(const Event& event) {
    State& chunk = *state_;
    Message message;
    FieldWriter write(message, chunk.names);
    visit_fact(event, [&](const auto& fact) {
        write(1, fact.time - std::exchange(chunk.last_time, fact.time));
        stored::fields(fact, write);
    });
    pbf_writer(chunk.events).add_message(stored::first_event + event.index(), message.finish());
}

bool ChunkEncoder::empty() const {
    return state_->events.empty();
}

bool ChunkEncoder::full() const {
    return state_->events.size() + state_->names.bytes.size() >= mib;
}

std::string ChunkEncoder::finish() {
    // The buffer is kept: fresh pages cost as much as filling them.
    std::string& content = state_->events.insert(0, std::exchange(state_->names, {}).bytes);
    std::string chunk = stored::frame_chunk(stored::ChunkKind::events, content);
    content.clear();
    state_->last_time = 0;
    return chunk;
}

}  // namespace wbt
