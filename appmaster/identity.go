package appmaster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// identify returns the token with which the master calls the manager, and the
// attempt that it names.
func identify(ctx context.Context, cluster *remote.Cluster, unmanaged client.AppID) (t *yarnpb.Token, attempt id.Attempt, err error) {
	if unmanaged == "" {
		t, err = tokenOfContainer()
	} else {
		t, err = tokenInReport(ctx, cluster, unmanaged)
	}
	if err == nil {
		attempt, err = token.ParseMaster(t.GetIdentifier())
	}
	return t, attempt, err
}

func tokenOfContainer() (*yarnpb.Token, error) {
	path := os.Getenv("HADOOP_TOKEN_FILE_LOCATION")
	if path == "" {
		return nil, errors.New("this process was not started as an application's master: submit it with package client, or set Config.Unmanaged")
	}
	blob, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	credentials, err := token.ParseCredentials(blob)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if t := credentials.Find(token.KindMaster); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%s holds no master's token, so this container is not its application's master", path)
}

// tokenInReport waits for the manager to admit an unmanaged application, which
// is when its report gains a token.
func tokenInReport(ctx context.Context, cluster *remote.Cluster, app client.AppID) (*yarnpb.Token, error) {
	parsed, err := id.ParseApp(string(app))
	if err != nil {
		return nil, err
	}
	for backoff := (remote.Backoff{Policy: remote.Insist}); ; {
		report, err := cluster.RawReport(ctx, parsed)
		state := protocol.AppState(report.GetYarnApplicationState())
		switch {
		case err != nil:
			return nil, err
		case !report.GetUnmanagedApplication():
			return nil, fmt.Errorf("%s was not submitted as unmanaged", app)
		case state.Ended():
			return nil, fmt.Errorf("%s is %v: %s", app, state, report.GetDiagnostics())
		case report.GetAmRmToken() != nil:
			return report.GetAmRmToken(), nil
		case !backoff.Wait(ctx):
			return nil, ctx.Err()
		}
	}
}
