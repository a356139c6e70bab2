import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.GlobalWindows;

/**
 * Sums 0 to 99,999 by their remainders: Sums DIVISOR GATE. Each task leaves a file in the folder GATE that
 * names its container and its process, and then waits for a file "open" to appear there.
 */
public class Sums {
  static class Remainder extends RichMapFunction<Long, Tuple2<Long, Long>> {
    private final long divisor;
    private final String gate;
    private boolean passed;

    Remainder(long divisor, String gate) {
      this.divisor = divisor;
      this.gate = gate;
    }

    @Override
    public Tuple2<Long, Long> map(Long n) throws Exception {
      if (!passed) {
        Files.writeString(Path.of(gate, System.getenv("CONTAINER_ID") + "." + ProcessHandle.current().pid()), "");
        while (!Files.exists(Path.of(gate, "open"))) {
          Thread.sleep(100);
        }
        passed = true;
      }
      return Tuple2.of(n % divisor, n);
    }
  }

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    env.fromSequence(0, 99_999)
        .map(new Remainder(Long.parseLong(args[0]), args[1]))
        .keyBy(pair -> pair.f0)
        .window(GlobalWindows.createWithEndOfStreamTrigger())
        .sum(1)
        .print("by " + args[0]);
    env.execute("sums");
  }
}
