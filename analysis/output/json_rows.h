// Writes a document whose long lists come last, a line for each row. Indented, they would be twice as large,
// and as one Json value they would take hundreds of megabytes.
#pragma once

#include "analysis/output/formats.h"

namespace wbt {

class JsonRows {
  public:
    JsonRows(const Json& head, const Output& write) : text_(dump_json(head)), write_(write) {
        text_.erase(text_.rfind('\n'));
    }

    template <class Items, class Convert>
    void add(const std::string& name, const Items& items, Convert convert) {
        text_ += ",\n  \"" + name + "\": [";
        std::string_view lead = "\n    ";
        for (const auto& item : items) {
            if (!written_) return;
            text_.append(std::exchange(lead, ",\n    ")).append(dump_json(convert(item), -1));
            if (text_.size() >= 64 * kib) written_ = write_(std::exchange(text_, {}));
        }
        text_ += items.empty() ? "]" : "\n  ]";
    }

    Result<void> finish() { return written_ ? write_(text_ + "\n}\n") : written_; }

  private:
    std::string text_;
    const Output& write_;
    Result<void> written_;
};

}  // namespace wbt
