#include "stopping.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

namespace sanderling::python {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

// Each look needs the GIL, for which a busy Python thread makes the run wait 5 ms.
constexpr std::chrono::milliseconds kSignalPeriod(50);

/// Runs Python's signal handlers and asks the caller's `should_abort`, each when it is due.
class Poll {
 public:
  Poll(nb::handle should_abort, nanoseconds period)
      : should_abort_(should_abort), period_(period) {}

  nanoseconds period() const {
    return should_abort_.is_none() ? kSignalPeriod : std::min<nanoseconds>(period_, kSignalPeriod);
  }

  bool operator()() {
    const steady_clock::time_point now = steady_clock::now();
    if (now >= next_signals_) {
      next_signals_ = now + kSignalPeriod;
      if (gettid() == getpid()) handle_signals();  // Only the main thread has any.
    }
    if (should_abort_.is_none() || now < next_question_) return false;
    next_question_ = now + period_;
    const WithGil gil;
    const nb::object answer = call_back(should_abort_, nb::make_tuple());
    const int truth = PyObject_IsTrue(answer.ptr());
    if (truth < 0) throw Raised(nb::python_error());
    return truth != 0;
  }

 private:
  static void handle_signals() {
    const WithGil gil;
    run_signal_handlers();
  }

  nb::handle should_abort_;
  nanoseconds period_;
  steady_clock::time_point next_signals_ = steady_clock::now() + kSignalPeriod;
  steady_clock::time_point next_question_ = {};
};

template <typename Options>
Options with_stopping(const nb::tuple& stopping) {
  const nb::handle cancel = stopping[1];
  const nb::handle should_abort = stopping[2];
  Options options = {.timeout = to_duration(stopping[0], "timeout")};
  if (!cancel.is_none()) {
    if (!nb::isinstance<CancelToken>(cancel)) reject(cancel, "cancel", "a CancelToken or None");
    options.cancel = nb::cast<const CancelToken&>(cancel);
  }
  if (!should_abort.is_none() && PyCallable_Check(should_abort.ptr()) == 0) {
    reject(should_abort, "should_abort", "a function or None");
  }
  const Poll poll(should_abort,
                  to_period(stopping[3], "polling_period").value_or(kDefaultPollingPeriod));
  options.should_abort = poll;
  options.polling_period = poll.period();
  return options;
}

}  // namespace

RunOptions to_run_options(const nb::tuple& stopping) { return with_stopping<RunOptions>(stopping); }

LoadOptions to_load_options(const nb::tuple& stopping) {
  return with_stopping<LoadOptions>(stopping);
}

RunOptions to_run_options(const nb::tuple& stopping, nb::handle outputs) {
  RunOptions options = to_run_options(stopping);
  if (outputs.is_none()) return options;
  constexpr std::string_view kExpected = "a list of one or more names, or None";
  options.outputs = argument<std::vector<std::string>>(outputs, "outputs", kExpected);
  if (options.outputs.empty()) reject(outputs, "outputs", kExpected);
  return options;
}

}  // namespace sanderling::python
