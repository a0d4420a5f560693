#include "base/thread_pool.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "support/models.h"

namespace sanderling::test {
namespace {

TEST(ThreadPool, ConcurrentJobsRunEachTileOnceInASlotOfTheirOwn) {
  ThreadPool pool(4);
  const auto call = [&] {
    for (int round = 0; round < 300; ++round) {
      const int threads = round % 4 + 1;
      std::vector<int> visits(round % 37);
      std::array<std::atomic<int>, 4> users = {};
      std::vector<std::int64_t> last_tiles(4, -2);
      pool.run(std::ssize(visits), threads, Stop(), [&](const Turn& turn) {
        const auto [tile, slot, follows] = turn;
        EXPECT_EQ(follows, std::exchange(last_tiles.at(slot), tile) == tile - 1);
        EXPECT_LT(slot, threads);
        EXPECT_EQ(++users.at(slot), 1);
        ++visits[tile];
        --users.at(slot);
      });
      EXPECT_THAT(visits, testing::Each(1));
    }
  };
  const std::array<std::jthread, 3> callers = {std::jthread(call), std::jthread(call),
                                               std::jthread(call)};
}

TEST(ThreadPool, WakesASleepingWorker) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::atomic<int> arrived = 0;
  std::array<std::thread::id, 2> runners;
  pool.run(2, 2, Stop(), [&](const Turn& turn) {
    runners.at(turn.tile) = std::this_thread::get_id();
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_NE(runners[0], runners[1]);
}

TEST(ThreadPool, StartsNoMoreTilesOnceCancelled) {
  ThreadPool pool(3);
  const CancelToken token;
  std::atomic<int> started_late = 0;
  const auto work = [&](const Turn& turn) {
    if (token.cancelled()) ++started_late;
    if (turn.tile == 5) token.cancel();
  };
  EXPECT_EQ(error_from([&] { pool.run(1 << 30, 3, Stop(token, std::nullopt), work); }),
            ErrorCode::kCancelled);
  EXPECT_LE(started_late, 2);  // One for each other thread that had already looked.
}

}  // namespace
}  // namespace sanderling::test
