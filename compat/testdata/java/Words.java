import java.io.File;
import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Counts words: Words [-D key=value]... IN OUT. A map fails at the word that words.poison names,
 * and waits for a file "open" in the folder that words.gate names.
 */
public class Words extends Configured implements Tool {
  public static class Split extends Mapper<LongWritable, Text, Text, LongWritable> {
    @Override
    protected void setup(Context context) throws InterruptedException {
      String gate = context.getConfiguration().get("words.gate");
      while (gate != null && !new File(gate, "open").exists()) {
        Thread.sleep(100);
      }
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      for (StringTokenizer words = new StringTokenizer(line.toString()); words.hasMoreTokens(); ) {
        String word = words.nextToken();
        if (word.equals(context.getConfiguration().get("words.poison"))) {
          throw new IOException("choked on " + word);
        }
        context.getCounter("Words", "seen").increment(1);
        context.write(new Text(word), new LongWritable(1));
      }
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf());
    job.setJarByClass(Words.class);
    job.setMapperClass(Split.class);
    if (getConf().getBoolean("words.combine", true)) {
      job.setCombinerClass(LongSumReducer.class);
    }
    job.setReducerClass(LongSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Words(), args));
  }
}
