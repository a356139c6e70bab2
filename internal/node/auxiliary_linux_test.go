package node_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestMapOutputIsServedAcrossARestartUntilItsApplicationEnds(t *testing.T) {
	c := startCluster(t)
	job, secret, grant := shuffle.NewJobID(attempt.App), []byte("key"), c.grant()
	answer, err := rpc.StartContainers.Call(t.Context(), c.client, &yarnpb.StartContainersRequest{
		StartContainerRequest: []*yarnpb.StartContainerRequest{{ContainerToken: c.sign(grant), ContainerLaunchContext: wire.EncodeLaunch(protocol.Launch{
			Command:  []string{"cd $LOCAL_DIRS; mkdir -p output/m; printf %s $NM_AUX_SERVICE_mapreduce_shuffle >output/m/file.out"},
			Services: []protocol.ServiceData{{Service: shuffle.Service, Data: shuffle.ServiceData(job, secret)}},
		})}},
	})
	nodetest.Must(t, firstFailure(answer.GetFailedRequests(), err))
	metadata := answer.GetServicesMetaData()[0].GetValue()
	port, err := shuffle.Port(metadata)
	nodetest.Must(t, err)
	c.awaitEnd(grant.ID)
	want := base64.StdEncoding.EncodeToString(metadata)
	index, err := os.Create(filepath.Join(shuffle.OutputDir(c.appDir(), "m"), shuffle.IndexFile))
	nodetest.Must(t, err)
	defer index.Close()
	nodetest.Must(t, shuffle.WriteIndex(index, []shuffle.Segment{{StoredBytes: int64(len(want))}}))

	fetch := func() (text []byte, err error) {
		client := shuffle.NewClient(job, secret)
		defer client.Close()
		for out, err := range client.Fetch(t.Context(), fmt.Sprint("127.0.0.1:", port), 0, []string{"m"}) {
			if err != nil {
				return nil, err
			}
			return io.ReadAll(out)
		}
		return nil, nil
	}
	nodetest.Must(t, c.node.Close())
	c.startNode()
	if got, err := fetch(); string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}

	c.order(func(o *protocol.Orders) { o.EndApps = append(o.EndApps, attempt.App) })
	nodetest.Eventually(t, "the secret is gone", func() bool {
		left, err := os.ReadDir(filepath.Join(c.settings.RecoveryDir, "shuffle"))
		return err == nil && len(left) == 0
	})
	if _, err := fetch(); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("after the end: %v", err)
	}
}

func TestBadServiceDataFailsItsContainer(t *testing.T) {
	c := startCluster(t)
	status := c.awaitEnd(c.launch(protocol.Launch{Command: []string{"true"}, Services: []protocol.ServiceData{{Service: shuffle.Service}}}))
	if !strings.Contains(status.Diagnostics, "not a job token") {
		t.Errorf("got %+v", status)
	}
}
