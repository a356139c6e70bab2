"""Takes an application through its life with yarn-api-client, and prints what it sees."""
import sys
import time

from yarn_api_client import NodeManager, ResourceManager
from yarn_api_client.errors import APIError


def until(read, wanted):
    while read() != wanted:
        time.sleep(0.05)


rm = ResourceManager([sys.argv[1]])
print("manager", rm.cluster_information().data["clusterInfo"]["haState"])
(node,) = rm.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
nm = NodeManager("http://" + rm.cluster_node(node["id"]).data["node"]["nodeHTTPAddress"])
print("node healthy", nm.node_information().data["nodeInfo"]["nodeHealthy"])

app = rm.cluster_new_application().data["application-id"]
rm.cluster_submit_application({
    "application-id": app,
    "application-name": "from python",
    "application-tags": {"tag": ["Nightly"]},
    "am-container-spec": {"commands": {"command": "sleep 600"}},
    "resource": {"memory": 2048, "vCores": 1},
})
until(lambda: [c["state"] for c in nm.node_containers().data["containers"].get("container", [])], ["RUNNING"])
(found,) = rm.cluster_applications(states=["ACCEPTED"], application_tags=["nightly"], de_selects=["resourceRequests"], limit=5).data["apps"]["app"]
print("found", found["name"], found["finalStatus"], found["allocatedMB"])
print("allocated", rm.cluster_metrics().data["clusterMetrics"]["allocatedMB"])
print("accepted", rm.cluster_application_statistics(states=["ACCEPTED"]).data["appStatInfo"]["statItem"][0]["count"])
partition = rm.cluster_queue_partition(rm.cluster_scheduler_queue("default"), "")
print("queue", partition["absoluteUsedCapacity"], rm.cluster_scheduler_queue_availability(partition, 50), rm.cluster_scheduler_queue("none"))

(attempt,) = rm.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
attempt_id, master = attempt["appAttemptId"], attempt["containerId"]
print("master", rm.cluster_application_attempt_info(app, attempt_id).data["appAttempt"]["amContainerId"] == master,
      len(rm.cluster_application_attempt_containers(app, attempt_id).data["container"]),
      rm.cluster_application_attempt_container_info(app, attempt_id, master).data["container"]["containerState"],
      nm.node_container(master).data["container"]["totalMemoryNeededMB"],
      nm.node_application(app).data["app"]["containerids"] == [master])

rm.cluster_change_application_priority(app, 7)
rm.cluster_change_application_queue(app, "root.default")
print("steered", rm.cluster_get_application_priority(app).data["priority"], rm.cluster_get_application_queue(app).data["queue"])
rm.cluster_update_application_timeout(app, "LIFETIME", "2100-06-15T12:00:00.000+0000")
print("expires", rm.cluster_application_timeout(app, "LIFETIME").data["timeout"]["expiryTime"][:7])

rm.cluster_application_kill(app)
print("ended", rm.cluster_application_state(app).data["state"], rm.cluster_application(app).data["app"]["finalStatus"])
try:
    rm.cluster_application("application_1_0001")
except APIError as error:
    print("unknown", "NotFoundException" in str(error))
