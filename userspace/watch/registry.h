// Series of numbers, and their text in Prometheus's exposition format. Any thread may use them.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace wbt::watch {

using Labels = std::map<std::string, std::string>;

// A counter or a gauge.
using Number = std::atomic<double>;

class Buckets {
  public:
    // In seconds. The last bucket has no bound.
    static const std::vector<double>& bounds();

    void observe(double value, double times = 1);
    std::string lines(const std::string& name, const Labels& labels) const;

  private:
    mutable std::mutex mutex_;
    std::vector<double> counts_ = std::vector<double>(bounds().size() + 1);
    double sum_ = 0;
};

// Its quantiles are those of the latest values.
class Quantiles {
  public:
    void observe(double value);
    std::string lines(const std::string& name, const Labels& labels) const;

  private:
    mutable std::mutex mutex_;
    std::deque<double> latest_;
    double count_ = 0, sum_ = 0;
};

std::string sample_line(const std::string& name, const Labels& labels, double value);

class AnyFamily {
  public:
    virtual ~AnyFamily() = default;
    // Empty while it has no series.
    virtual std::string text() const = 0;
};

// The families in the order of their making.
using Registry = std::vector<const AnyFamily*>;

template <class Series>
class Family final : public AnyFamily {
  public:
    Family(Registry& registry, const std::string& type, std::string name, const std::string& help)
        : name_(std::move(name)),
          heading_("# HELP " + name_ + " " + help + "\n# TYPE " + name_ + " " + type + "\n") {
        registry.push_back(this);
    }

    // It starts at 0, and stays in its place until it is removed.
    Series& of(const Labels& labels = {}) {
        const std::lock_guard lock(mutex_);
        return series_[labels];
    }

    void remove(const Series* series) {
        const std::lock_guard lock(mutex_);
        std::erase_if(series_, [&](const auto& entry) { return &entry.second == series; });
    }

    std::string text() const override {
        const std::lock_guard lock(mutex_);
        std::string text = series_.empty() ? "" : heading_;
        for (const auto& [labels, series] : series_) {
            if constexpr (std::is_same_v<Series, Number>) {
                text += sample_line(name_, labels, series);
            } else {
                text += series.lines(name_, labels);
            }
        }
        return text;
    }

  private:
    std::string name_, heading_;
    mutable std::mutex mutex_;
    std::map<Labels, Series> series_;
};

}  // namespace wbt::watch
