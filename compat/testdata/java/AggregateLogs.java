import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.logaggregation.AggregatedLogFormat;

/** Aggregates a container's logs with the writer of Hadoop's own node: LOG-DIR CONTAINER FILE. */
public class AggregateLogs {
  public static void main(String[] args) throws Exception {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    ContainerId container = ContainerId.fromString(args[1]);
    try (AggregatedLogFormat.LogWriter writer = new AggregatedLogFormat.LogWriter()) {
      writer.initialize(new YarnConfiguration(), new Path(args[2]), user);
      writer.writeApplicationACLs(Map.of());
      writer.writeApplicationOwner(user.getShortUserName());
      writer.append(
          new AggregatedLogFormat.LogKey(container),
          new AggregatedLogFormat.LogValue(List.of(args[0]), container, user.getShortUserName()));
    }
  }
}
