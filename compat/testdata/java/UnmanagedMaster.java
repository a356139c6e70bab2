import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Takes a container through its life with Hadoop's own client libraries, and prints what it sees. */
public class UnmanagedMaster {
  static final YarnConfiguration CONF = new YarnConfiguration();
  static final ContainerLaunchContext SLEEP =
      ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of("sleep 600"), null, null, null);
  static AMRMClient<AMRMClient.ContainerRequest> manager;

  public static void main(String[] args) throws Exception {
    submit();
    manager = AMRMClient.createAMRMClient();
    manager.init(CONF);
    manager.start();
    manager.registerApplicationMaster("127.0.0.1", -1, "");

    AMRMClient.ContainerRequest ask = ask(200);
    Container container = await(AllocateResponse::getAllocatedContainers);
    manager.removeContainerRequest(ask);
    System.out.println("granted " + container.getResource().getMemorySize());

    Token genuine = container.getContainerToken();
    container.setContainerToken(
        Token.newInstance(genuine.getIdentifier().array(), genuine.getKind(), new byte[20], genuine.getService()));
    attempt("forged", () -> node().startContainer(container, SLEEP));
    container.setContainerToken(genuine);
    NMClient node = node();
    node.startContainer(container, SLEEP);
    attempt("reused", () -> node().startContainer(container, SLEEP));
    System.out.println("status " + node.getContainerStatus(container.getId(), container.getNodeId()).getState());

    manager.requestContainerUpdate(container, UpdateContainerRequest.newInstance(
        0, container.getId(), ContainerUpdateType.INCREASE_RESOURCE, Resource.newInstance(512, 1), null));
    node.updateContainerResource(await(AllocateResponse::getUpdatedContainers).getContainer());
    System.out.println("grown " + node.getContainerStatus(container.getId(), container.getNodeId()).getCapability().getMemorySize());

    node.stopContainer(container.getId(), container.getNodeId());
    System.out.println("ended " + await(AllocateResponse::getCompletedContainersStatuses).getExitStatus());

    ask(1 << 20);
    attempt("too large", () -> manager.allocate(0));
    manager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    System.exit(0);
  }

  static void submit() throws Exception {
    YarnClient client = YarnClient.createYarnClient();
    client.init(CONF);
    client.start();
    ApplicationSubmissionContext app = client.createApplication().getApplicationSubmissionContext();
    app.setApplicationName("unmanaged");
    app.setUnmanagedAM(true);
    app.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, null, null, null, null));
    UserGroupInformation.getCurrentUser().addToken(client.getAMRMToken(client.submitApplication(app)));
  }

  static NMClient node() {
    NMClient node = NMClient.createNMClient();
    node.init(CONF);
    node.start();
    return node;
  }

  static AMRMClient.ContainerRequest ask(long memory) {
    AMRMClient.ContainerRequest ask =
        new AMRMClient.ContainerRequest(Resource.newInstance(memory, 1), null, null, Priority.newInstance(1));
    manager.addContainerRequest(ask);
    return ask;
  }

  static <T> T await(Function<AllocateResponse, List<T>> news) throws Exception {
    while (true) {
      AllocateResponse answer = manager.allocate(0);
      if (!answer.getUpdateErrors().isEmpty()) {
        throw new AssertionError(answer.getUpdateErrors());
      }
      if (!news.apply(answer).isEmpty()) {
        return news.apply(answer).get(0);
      }
      Thread.sleep(20);
    }
  }

  static void attempt(String what, java.util.concurrent.Callable<?> call) {
    try {
      call.call();
      System.out.println(what + ": accepted");
    } catch (Exception e) {
      System.out.println(what + ": " + e.getClass().getSimpleName());
    }
  }
}
