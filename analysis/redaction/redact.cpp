#include "analysis/redaction/redact.h"

#include <typeindex>

#include "analysis/redaction/members.h"
#include "analysis/redaction/pseudonyms.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

// Goes through all that a value holds. The type of each string says what becomes of it.
class Redactor {
  public:
    explicit Redactor(Metadata metadata) : metadata_(std::move(metadata)) {}

    Pseudonyms names;
    std::vector<SentenceText*> sentences;  // left for last, when every name is known

    void hide(PublicText&) {}
    void hide(PathText& text) { text = names.path(text); }
    void hide(ProgramText& text) { text = names.program(text); }
    void hide(HostText& text) { text = names.host(text); }
    void hide(TableText& text) { text = names.name("table", text); }
    void hide(LoginText& text) { text = names.name("name", text); }
    void hide(LayerText& text) { text = names.layer(text); }
    void hide(MountOptionsText& text) { text = names.mount_options(text); }
    void hide(ValueText& text) { text = names.value(text); }
    void hide(SentenceText& text) { sentences.push_back(&text); }
    void hide(DroppedText& text) { text.clear(); }

    template <class T>
    void hide(std::shared_ptr<const T>& shared) {
        if (!shared) return;
        auto& hidden = entities_[{typeid(T), shared->key}];
        if (!hidden) {
            T copy = *shared;
            if constexpr (std::same_as<T, Origin>) {
                if (!copy.process || !has_public_code(copy.process->comm)) copy.user_stack = nullptr;
                copy.work = std::string(Servers(metadata_).work_of(copy));
                copy.main_file.clear();
            }
            hide(copy);
            hidden = share(std::move(copy));
        }
        shared = std::static_pointer_cast<const T>(hidden);
    }

    template <class Key, class Value>
    void hide(std::map<Key, Value>& entries) {
        for (auto old = std::exchange(entries, {}); !old.empty();) {
            auto entry = old.extract(old.begin());
            hide(entry.key());
            hide(entry.mapped());
            entries.insert(std::move(entry));
        }
    }

    template <class T>
    void hide(T& value) {
        static_assert(
            !std::same_as<std::remove_cv_t<T>, char> && !std::is_pointer_v<T> && !requires { value.c_str(); },
            "a string in a Report needs a type from analysis/base/privacy.h");
        if constexpr (requires { value.has_value(); }) {
            if (value) hide(*value);
        } else if constexpr (std::ranges::range<T>) {
            for (auto& element : value) hide(element);
        } else if constexpr (!std::is_arithmetic_v<T> && !std::is_enum_v<T>) {
            for_each_member(value, [this](auto& member) { this->hide(member); });
        }
    }

  private:
    const Metadata metadata_;
    std::map<std::pair<std::type_index, std::uint64_t>, std::shared_ptr<const void>> entities_;
};

}  // namespace

Report redact(Report report, const std::vector<std::string>& input_files) {
    Redactor redactor(report.metadata);
    redactor.hide(report);
    for (const std::string& file : input_files) {
        redactor.names.path(file);
        redactor.names.path(file.substr(file.rfind('/') + 1));
    }
    for (SentenceText* sentence : redactor.sentences) *sentence = redactor.names.text(*sentence);
    return report;
}

}  // namespace wbt
