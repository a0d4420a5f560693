#include "vision/folder/folder.h"

#include "vision/codecs/codecs.h"
#include "vision/folder/contact_sheet.h"
#include "vision/folder/tally.h"
#include "vision/folder/truth.h"
#include "vision/workers.h"

namespace sanderling::vision {
namespace {

namespace fs = std::filesystem;

class FolderRun {
 public:
  FolderRun(const std::shared_ptr<const Setup>& setup, const std::vector<fs::path>& paths,
            const FolderOptions& options, const RunOptions& stopping)
      : setup_(setup),
        options_(options),
        stopping_(stopping),
        images_(list_images(paths)),
        tally_(setup->recipe.classes) {
    truth_ = find_truth(images_, options.truth, ClassFinder(setup->names, setup->recipe.classes),
                        notices_);
    if (options.html.empty()) return;
    check_page_path();
    sheet_.emplace(options.html);
  }

  FolderSummary run() {
    // Waiting for its turn is no part of an image's time.
    RunOptions untimed = stopping_;
    untimed.timeout.reset();
    const Deadline whole(untimed);
    Laps laps;
    Workers workers(setup_, {.workers = worker_count(), .capacity = kReadAhead});
    for (std::size_t submitted = 0, done = 0; done < images_.size(); ++done) {
      whole.check_with_caller();
      for (; submitted < std::min(images_.size(), done + workers.depth()); ++submitted)
        workers.submit(work_on(images_[submitted].path), {}, whole);
      report(done, workers.next(whole).value());
    }
    std::chrono::nanoseconds elapsed = {};
    laps.add_to(elapsed);
    FolderSummary summary = tally_.summary(setup_->names, elapsed, notices_);
    if (sheet_) sheet_->finish(summary, setup_->recipe);
    return summary;
  }

 private:
  /// Lets the other workers go on while one has a large image. A frame that waits is only a path.
  static constexpr int kReadAhead = 64;

  void check_page_path() const {
    const auto is_page = [&](const fs::path& path) {
      std::error_code ignored;
      return fs::equivalent(path, options_.html, ignored);
    };
    std::error_code ignored;
    if (!fs::exists(options_.html, ignored)) return;
    if (!fs::is_regular_file(options_.html, ignored))
      fail(ErrorCode::kFileAccess, "cannot write '{}': it is not a plain file",
           options_.html.string());
    if (is_page(options_.truth) || std::ranges::any_of(images_, is_page, &ListedImage::path))
      fail(ErrorCode::kInvalidArgument, "cannot write '{}': it is an input",
           options_.html.string());
  }

  /// Few images get several threads each.
  int worker_count() const {
    if (options_.workers != 0) return options_.workers;
    return static_cast<int>(
        std::clamp<std::int64_t>(std::ssize(images_), 1, setup_->model.threads()));
  }

  /// Leaves the ranked classes in the result, and the thumbnail as its metadata.
  Workers::Work work_on(const std::string& path) const {
    return [this, &path](Engine& engine, const Deadline& whole, FrameResult& result) {
      RunOptions timed = whole.remaining();
      timed.timeout = stopping_.timeout;
      const Deadline deadline(timed);
      Laps laps;
      const Image image = read_image(path, deadline);
      laps.add_to(result.times.decode);
      result.predictions = explained(fmt::format("cannot classify '{}'", path), [&] {
        return engine.rank(image.view(), deadline, result.times);
      });
      if (sheet_) result.frame.metadata = sheet_->make_thumbnail(image);
    };
  }

  void report(std::size_t position, FrameResult frame) {
    const std::int64_t truth = truth_[position];
    FileResult result = {images_[position].path,
                         static_cast<std::int64_t>(position),
                         std::ssize(images_),
                         {},
                         frame.error};
    if (truth != kNoClass) result.truth = {truth, setup_->names.name_of(truth)};
    if (frame.error) {
      const ErrorCode code = frame.error->code();
      if (code == ErrorCode::kCancelled || code == ErrorCode::kDeadlineExceeded)
        throw Error(*frame.error);
      tally_.add_failure();
    } else {
      tally_.add(frame.predictions, truth, frame.times);
      result.correct = frame.predictions[0].index == truth;
      result.predictions = select(*setup_, std::move(frame.predictions));
    }
    const auto* thumbnail = std::any_cast<std::string>(&frame.frame.metadata);
    if (sheet_) sheet_->add(result, thumbnail ? *thumbnail : "");
    if (options_.on_result) options_.on_result(result);
  }

  std::shared_ptr<const Setup> setup_;
  const FolderOptions& options_;
  const RunOptions& stopping_;
  std::vector<ListedImage> images_;
  std::vector<std::int64_t> truth_;
  Notices notices_;
  std::optional<ContactSheet> sheet_;
  Tally tally_;
};

}  // namespace

FolderSummary classify_files(const std::shared_ptr<const Setup>& setup,
                             const std::vector<fs::path>& paths,
                             const FolderOptions& folder_options, const RunOptions& options) {
  return FolderRun(setup, paths, folder_options, options).run();
}

}  // namespace sanderling::vision
