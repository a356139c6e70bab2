import java.util.Arrays;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.ClusterCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;

/** Runs each argument as a line of the yarn command, all in one JVM. After each it prints the exit code between form feeds. */
public class Commands {
  public static void main(String[] lines) {
    for (String line : lines) {
      int code;
      try {
        code = run(line.split(" ")) & 0xff;
      } catch (Exception e) {
        e.printStackTrace();
        code = 1; // as the JVM gives for an uncaught one
      }
      System.out.print("\f" + code + "\f");
    }
    System.out.flush();
    System.exit(0);
  }

  private static int run(String[] words) throws Exception {
    String[] args = Arrays.copyOfRange(words, 1, words.length);
    Tool tool;
    switch (words[0]) {
      case "rmadmin": return ToolRunner.run(new RMAdminCLI(), args);
      case "node": tool = new NodeCLI(); break;
      case "queue": tool = new QueueCLI(); break;
      case "cluster": tool = new ClusterCLI(); break;
      default:
        tool = new ApplicationCLI();
        args = ApplicationCLI.preProcessArgs(words);
    }
    ((YarnCLI) tool).setSysOutPrintStream(System.out);
    ((YarnCLI) tool).setSysErrPrintStream(System.err);
    return ToolRunner.run(tool, args);
  }
}
