import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.SupervisorSummary;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Counts the words of a verse once a second, and logs each count with the time at which it began.
 *
 * <pre>
 * WordCount NIMBUS_HOST:PORT submit WORKERS
 * WordCount NIMBUS_HOST:PORT supervisors
 * </pre>
 */
public class WordCount {
    static final String[] VERSE = {"wind the bobbin up", "wind the bobbin up", "pull pull clap clap clap"};
    static final int WORDS = String.join(" ", VERSE).split(" ").length;

    public static class Lines extends BaseRichSpout {
        private SpoutOutputCollector out;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
        }

        @Override
        public void nextTuple() {
            long round = System.currentTimeMillis();
            for (String line : VERSE) {
                out.emit(new Values(round, line));
            }
            Utils.sleep(1000);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("round", "line"));
        }
    }

    public static class Split extends BaseBasicBolt {
        @Override
        public void execute(Tuple line, BasicOutputCollector out) {
            for (String word : line.getStringByField("line").split(" ")) {
                out.emit(new Values(line.getLongByField("round"), word));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("round", "word"));
        }
    }

    public static class Count extends BaseBasicBolt {
        private final TreeMap<Long, Map<String, Integer>> rounds = new TreeMap<>();

        @Override
        public void execute(Tuple word, BasicOutputCollector out) {
            long round = word.getLongByField("round");
            Map<String, Integer> counts = rounds.computeIfAbsent(round, r -> new TreeMap<>());
            counts.merge(word.getStringByField("word"), 1, Integer::sum);
            if (counts.values().stream().mapToInt(n -> n).sum() == WORDS) {
                LoggerFactory.getLogger(Count.class).info("round {} counted {}", round, counts);
                rounds.headMap(round, true).clear(); // with any that lost words when a worker went
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    public static void main(String[] args) throws Exception {
        int colon = args[0].lastIndexOf(':');
        Config conf = new Config();
        conf.put(Config.NIMBUS_SEEDS, List.of(args[0].substring(0, colon)));
        conf.put(Config.NIMBUS_THRIFT_PORT, Integer.parseInt(args[0].substring(colon + 1)));
        if (args[1].equals("submit")) {
            TopologyBuilder builder = new TopologyBuilder();
            builder.setSpout("lines", new Lines());
            builder.setBolt("split", new Split(), 2).shuffleGrouping("lines");
            builder.setBolt("count", new Count(), 2).fieldsGrouping("split", new Fields("round"));
            conf.setNumWorkers(Integer.parseInt(args[2]));
            conf.setNumAckers(0);
            StormSubmitter.submitTopology("wordcount", conf, builder.createTopology());
            return;
        }
        try (NimbusClient nimbus = NimbusClient.Builder.withConf(Utils.merge(Utils.readStormConfig(), conf)).build()) {
            for (SupervisorSummary s : nimbus.getClient().getClusterInfo().get_supervisors()) {
                System.out.printf("supervisor on %s uses %d of %d slots%n", s.get_host(), s.get_num_used_workers(), s.get_num_workers());
            }
        }
    }
}
