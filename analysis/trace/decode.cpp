#include "analysis/trace/framing.h"

#include <protozero/pbf_reader.hpp>
#include <tuple>

#include "analysis/trace/fields.h"

namespace wbt::stored {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

using NameTable = std::tuple<std::vector<ProcessRef>, std::vector<StackRef>, std::vector<OriginRef>,
                             std::vector<SiteRef>, std::vector<TaskRef>>;

constexpr Micros longest_duration = 400 * 86400 * second;
constexpr std::size_t most_names = 1 << 18;

// protozero reports malformed input by throwing, so the checks here do the same.
void require(bool condition) {
    if (!condition) throw protozero::exception();
}

class FieldReader {
  public:
    FieldReader(pbf_reader& message, const NameTable& names) : message_(message), names_(names) {}

    template <class T>
    void read_all(T& value) {
        while (message_.next()) {
            const unsigned tag = message_.tag();
            bool known = false;
            const auto take = [&](unsigned field, auto& target) {
                if (field == tag) get(target), known = true;
            };
            if constexpr (requires { value.time; }) take(1, value.time);
            fields(value, take);
            if (!known) message_.skip();
        }
    }

  private:
    void expect(pbf_wire_type type) const { require(message_.wire_type() == type); }

    template <class T>
    void get(T& value) {
        if constexpr (std::derived_from<T, std::string> || StoredByName<T>) {
            expect(pbf_wire_type::length_delimited);
            const protozero::data_view view = message_.get_view();
            require(view.size() <= longest_text);
            if constexpr (StoredByName<T>) {
                value = enum_named<T>({view.data(), view.size()}).value_or(T::other);
            } else {
                value.assign(view.data(), view.size());
            }
        } else if constexpr (std::is_enum_v<T>) {
            // A later version's value must not wrap around to one of ours.
            expect(pbf_wire_type::varint);
            value = static_cast<T>(std::min<std::uint64_t>(message_.get_uint64(), UINT8_MAX));
        } else if constexpr (std::same_as<T, double>) {
            expect(pbf_wire_type::fixed64);
            value = message_.get_double();
            require(value >= 0 && value < 1e30);
        } else if constexpr (std::is_signed_v<T>) {
            expect(pbf_wire_type::varint);
            value = message_.get_sint64();
            require(value > -latest_time && value < latest_time);
        } else if constexpr (std::is_integral_v<T>) {
            expect(pbf_wire_type::varint);
            value = static_cast<T>(message_.get_uint64());
        } else {
            expect(pbf_wire_type::length_delimited);
            pbf_reader inner = message_.get_message();
            FieldReader(inner, names_).read_all(value);
        }
    }
    template <class T>
    void get(std::optional<T>& value) {
        get(value.emplace());
    }
    template <class T>
    void get(std::shared_ptr<const T>& name) {
        const auto& known = std::get<std::vector<std::shared_ptr<const T>>>(names_);
        std::uint64_t number = 0;
        get(number);
        require(number >= 1 && number <= known.size());
        name = known[number - 1];
    }
    template <class T>
    void get(std::vector<T>& list) {
        require(list.size() < longest_list);
        get(list.emplace_back());
    }
    void get(Settings& settings) {
        require(settings.size() < most_settings);
        std::pair<std::string, std::string> entry;
        get(entry);
        settings.emplace(std::move(entry.first), std::move(entry.second));
    }

    pbf_reader& message_;
    const NameTable& names_;
};

bool is_duration(Micros span) {
    return span >= 0 && span <= longest_duration;
}

bool is_sound(const Histogram& histogram) {
    std::int64_t previous = -1;
    for (const Histogram::Bucket& bucket : histogram.buckets) {
        if (bucket.index <= previous || bucket.index >= Histogram::bucket_limit) return false;
        previous = bucket.index;
    }
    return true;
}

// Refuses what is unsound, and replaces the values of a later version.
template <class T>
void check(T& x) {
    if constexpr (requires { x.duration; }) require(is_duration(x.duration));
    if constexpr (std::same_as<T, Call>) require(is_duration(x.elsewhere));
    if constexpr (std::same_as<T, Rest>) require(is_duration(x.sample));
    if constexpr (std::same_as<T, Notice>) require(is_duration(x.age));
    if constexpr (requires { x.site; }) require(x.site != nullptr);
    if constexpr (requires { x.origin; }) require(x.origin != nullptr);
    if constexpr (std::same_as<T, Site> || std::same_as<T, LogWait> || std::same_as<T, LogBytes>)
        require(x.process != nullptr);
    if constexpr (std::same_as<T, Wakeup>) require(x.waker != nullptr || x.unfinished);
    if constexpr (std::same_as<T, Origin>) {
        if (static_cast<std::size_t>(x.cause) >= cause_count)
            x.cause = Cause::unexplained, x.detail = Detail::unknown_origin;
    }
    if constexpr (std::same_as<T, Sleep>) require(x.run_queue >= 0 && x.run_queue <= x.duration);
    if constexpr (std::same_as<T, LoadSample>) require(is_sound(x.histogram));
    if constexpr (std::same_as<T, Request>) {
        require(is_duration(x.in_device) && is_duration(x.queued) && x.disk < max_disks &&
                x.bytes <= 1024 * gib);
        x.operation = std::min(x.operation, Operation::other);
    }
}

template <class T>
void read_checked(pbf_reader& chunk, const NameTable& names, T& value) {
    require(chunk.wire_type() == pbf_wire_type::length_delimited);
    pbf_reader message = chunk.get_message();
    FieldReader(message, names).read_all(value);
    check(value);
}

template <class T>
bool read_name(pbf_reader& chunk, NameTable& names) {
    if (chunk.tag() != name_field<T>) return false;
    T name;
    read_checked(chunk, names, name);
    auto& known = std::get<std::vector<std::shared_ptr<const T>>>(names);
    require(known.size() < most_names);
    known.push_back(share(std::move(name)));
    return true;
}

struct EventReader {
    pbf_reader chunk;
    Micros& clock;
    const EventSink& sink;
    NameTable names;
    Micros last_time = 0;

    template <std::size_t index>
    bool read_event() {
        if (chunk.tag() != first_event + index) return false;
        Event event(std::in_place_index<index>);
        auto& fact = unboxed(std::get<index>(event));
        read_checked(chunk, names, fact);
        fact.time = last_time += fact.time;
        require(fact.time >= clock && fact.time < latest_time);
        clock = fact.time;
        if constexpr (std::same_as<decltype(fact), Phase&>) {
            if (fact.kind > PhaseKind::write_start) event = Tick{clock};
        }
        sink(event);
        return true;
    }

    template <std::size_t... indexes>
    bool read_any_event(std::index_sequence<indexes...>) {
        return (read_event<indexes>() || ...);
    }

    // An event of a later version still moves the time that the next one counts from.
    void skip_unknown() {
        if (chunk.tag() >= name_field<Process>) return chunk.skip();
        Tick unknown;
        read_checked(chunk, names, unknown);
        last_time += unknown.time;
        require(last_time >= 0 && last_time < latest_time);
    }

    void read_all() {
        while (chunk.next()) {
            if (!read_any_event(std::make_index_sequence<std::variant_size_v<Event>>()) &&
                !read_name<Process>(chunk, names) && !read_name<Stack>(chunk, names) &&
                !read_name<Origin>(chunk, names) && !read_name<Site>(chunk, names) &&
                !read_name<Task>(chunk, names)) {
                skip_unknown();
            }
        }
    }
};

}  // namespace

std::optional<Metadata> decode_metadata(std::string_view content) {
    Header metadata{{.slower_than = 0}};
    try {
        pbf_reader message(content.data(), content.size());
        FieldReader(message, {}).read_all(metadata);
        require(metadata.disks.size() <= max_disks && metadata.start >= 0 && metadata.start_unix >= 0 &&
                is_duration(metadata.slower_than));
    } catch (const protozero::exception&) {
        return std::nullopt;
    }
    // The first release said this only in a limitation.
    for (const std::string& limitation : metadata.limitations) {
        if (limitation.starts_with("postgresql.conf was not"))
            metadata.settings["postgres.configuration"] = "unread";
    }
    take_settings(metadata.settings, metadata);
    return Metadata(std::move(metadata));
}

bool decode_events(std::string_view content, Micros& clock, const EventSink& sink) {
    try {
        EventReader{{content.data(), content.size()}, clock, sink}.read_all();
    } catch (const protozero::exception&) {
        return false;
    }
    return true;
}

}  // namespace wbt::stored
