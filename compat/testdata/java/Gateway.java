import java.util.Set;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException;

/** Makes the calls with which Livy finds, follows and kills the Spark application that has a tag. */
public class Gateway {
  public static void main(String[] args) throws Exception {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(new YarnConfiguration());
    yarn.start();

    ApplicationId app = yarn.getApplications(Set.of("SPARK")).stream()
        .filter(report -> report.getApplicationTags().contains(args[0].toLowerCase()))
        .findFirst().orElseThrow().getApplicationId();
    ApplicationReport report = yarn.getApplicationReport(app);
    System.out.println("found " + report.getYarnApplicationState() + " " + report.getFinalApplicationStatus());
    System.out.println("has text " + (report.getDiagnostics() != null && report.getTrackingUrl() != null));

    ContainerId master = yarn.getApplicationAttemptReport(report.getCurrentApplicationAttemptId()).getAMContainerId();
    System.out.println("logs " + yarn.getContainerReport(master).getLogUrl());
    try {
      yarn.getApplicationAttemptReport(ApplicationAttemptId.newInstance(app, 2));
    } catch (ApplicationAttemptNotFoundException e) {
      System.out.println("no second attempt");
    }

    yarn.killApplication(app);
    report = yarn.getApplicationReport(app);
    System.out.println("ended " + report.getYarnApplicationState() + " " + report.getFinalApplicationStatus());
    yarn.stop();
  }
}
