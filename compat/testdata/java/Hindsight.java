import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskCounter;

/** Prints what Hadoop's client learns of the jobs with these ids, each line after its job's id. */
public class Hindsight {
  public static void main(String[] ids) throws Exception {
    Configuration conf = new JobConf();
    Cluster cluster = new Cluster(conf);
    for (String id : ids) {
      Job job = cluster.getJob(JobID.forName(id));
      if (job == null) {
        System.out.println(id + " is unknown");
        continue;
      }
      System.out.printf("%s %s %s uber=%b monitored=%b%n", id, job.getJobName(), job.getJobState(), job.isUber(), job.monitorAndPrintJob());
      System.out.println(id + " failure: " + job.getStatus().getFailureInfo().strip());
      Counters counters = job.getCounters();
      if (counters == null) {
        System.out.println(id + " has no counters");
      } else {
        System.out.printf("%s seen=%d shuffled=%d%n", id,
            counters.findCounter("Words", "seen").getValue(), counters.findCounter(TaskCounter.SHUFFLED_MAPS).getValue());
      }
      for (TaskCompletionEvent event : job.getTaskCompletionEvents(0, 100)) {
        System.out.printf("%s %s %s %s%n", id, event.getTaskAttemptId(), event.getStatus(), String.join(" ", job.getTaskDiagnostics(event.getTaskAttemptId())));
      }
    }
  }
}
