import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.StandardSocketFactory;

/**
 * Runs Hadoop's own NameNodes and DataNodes in one JVM: Dfs FOLDER DATANODE_ADDRESS...
 *
 * <p>It says "ok" once they serve, and again after each line of its input: "activate NAMENODE",
 * or "stop" and a NameNode's id or a DataNode's address. It ends with its input.
 */
public final class Dfs {
  private static final Map<String, NameNode> nameNodes = new HashMap<>();
  private static final Map<String, DataNode> dataNodes = new HashMap<>();

  public static void main(String[] args) {
    try {
      serve(new File(args[0]), List.of(args).subList(1, args.length));
    } catch (Throwable e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private static void serve(File home, List<String> hosts) throws Exception {
    var out = System.out;
    System.setOut(System.err); // formatting prints there
    DefaultMetricsSystem.setMiniClusterMode(true);
    startNameNodes(home);
    for (String host : hosts) {
      dataNodes.put(host, startDataNode(new File(home, host), host));
    }
    for (NameNode nameNode : nameNodes.values()) {
      while (nameNode.getNamesystem().getNumLiveDataNodes() < hosts.size()
          || nameNode.getNamesystem().getBlockManager().getDatanodeManager().getDatanodes().stream()
              .anyMatch(dataNode -> dataNode.getRemaining() == 0)) {
        Thread.sleep(20);
      }
    }
    out.println("ok");

    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; out.println("ok")) {
      String[] words = line.split(" ");
      if (words[0].equals("activate")) {
        activate(nameNodes.get(words[1]));
      } else if (nameNodes.containsKey(words[1])) {
        nameNodes.remove(words[1]).stop();
      } else {
        dataNodes.remove(words[1]).shutdown();
      }
    }
  }

  private static void startNameNodes(File home) throws IOException {
    var shared = new HdfsConfiguration();
    String[] ids = shared.getStrings("dfs.ha.namenodes." + shared.get("dfs.nameservices"), "only");
    List<Configuration> confs = new ArrayList<>();
    for (String id : ids) {
      var conf = new HdfsConfiguration();
      conf.set("dfs.namenode.name.dir", new File(home, id).toURI().toString());
      if (ids.length > 1) {
        conf.set("dfs.ha.namenode.id", id);
        conf.set("dfs.namenode.shared.edits.dir", new File(home, "edits").toURI().toString());
      }
      confs.add(conf);
    }
    NameNode.format(new Configuration(confs.get(0)));
    for (int i = 1; i < ids.length; i++) {
      FileUtils.copyDirectory(new File(home, ids[0]), new File(home, ids[i]));
    }
    for (int i = 0; i < ids.length; i++) {
      nameNodes.put(ids[i], new NameNode(confs.get(i)));
    }
  }

  private static DataNode startDataNode(File home, String host) throws IOException {
    var conf = new HdfsConfiguration();
    conf.set("dfs.datanode.data.dir", home.toURI().toString());
    conf.set("dfs.datanode.hostname", host);
    for (String key : List.of("dfs.datanode.address", "dfs.datanode.ipc.address", "dfs.datanode.http.address")) {
      conf.set(key, host + ":0");
    }
    conf.set("hadoop.rpc.socket.factory.class.default", FromOwnAddress.class.getName());
    return DataNode.createDataNode(new String[0], conf);
  }

  private static void activate(NameNode chosen) throws IOException {
    var request = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
    for (NameNode other : nameNodes.values()) {
      if (other != chosen) {
        other.getRpcServer().transitionToStandby(request);
      }
    }
    chosen.getRpcServer().transitionToActive(request);
  }

  /** A NameNode knows a DataNode by the address that it calls from, which would be 127.0.0.1 for all. */
  public static final class FromOwnAddress extends StandardSocketFactory implements Configurable {
    private Configuration conf;

    @Override
    public Socket createSocket() throws IOException {
      return SocketChannel.open().bind(new InetSocketAddress(conf.get("dfs.datanode.hostname"), 0)).socket();
    }

    // Hadoop shares connections among equal factories.
    @Override
    public boolean equals(Object other) {
      return other == this;
    }

    @Override
    public void setConf(Configuration conf) {
      this.conf = conf;
    }

    @Override
    public Configuration getConf() {
      return conf;
    }
  }
}
