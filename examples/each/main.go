// Each is a whole YARN application, which runs a script once for each argument:
//
//	each 'gzip -t "$1"' /shared/logs/*.gz
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
)

func main() {
	switch ctx := context.Background(); {
	case len(os.Args) < 3:
		log.Fatal("usage: each SCRIPT ITEM...")
	case os.Getenv("EACH_ROLE") == "master":
		check(master(ctx, os.Args[1], os.Args[2:]))
	default:
		report := submit(ctx, os.Args[1:])
		if fmt.Printf("%s %s\n%s", report.ID, report.Outcome, report.Diagnostics); report.Outcome != client.Succeeded {
			os.Exit(1)
		}
	}
}

// submit ships this very program to be the master, and waits for the end.
func submit(ctx context.Context, args []string) client.Report {
	cluster := must(client.Open(client.Config{}))
	defer cluster.Close()
	shipment := must(cluster.NewShipment(ctx))
	self := must(shipment.Add(must(client.LocalFile(must(os.Executable())))))
	app := must(cluster.Submit(ctx, client.Application{
		Name: "each", MaxAttempts: 1, Shipment: shipment, MasterSize: client.Resources{MemoryMB: 1024},
		Master: client.Command{
			Args: append([]string{"./" + self.Name}, args...), Files: []client.File{self}, Env: map[string]string{"EACH_ROLE": "master"},
		},
	}))
	return must(cluster.Wait(ctx, app))
}

// master gives each item a container.
func master(ctx context.Context, script string, waiting []string) error {
	am := must(appmaster.Register(ctx, appmaster.Config{}))
	defer am.Close()
	size := client.Resources{MemoryMB: 128}
	must(am.Ask(appmaster.Request{Size: size, Count: len(waiting)}))

	running := map[client.ContainerID]string{}
	var failures []string
	for len(waiting)+len(running) > 0 {
		switch e := must(am.Next(ctx)).(type) {
		case appmaster.Granted:
			running[e.ID], waiting = waiting[0], waiting[1:]
			check(am.Start(e.ID, client.Command{Args: []string{"sh", "-c", script, "sh", running[e.ID]}}))
		case appmaster.Ended:
			if e.Exit.Blameless() { // preempted, or lost with its node
				waiting = append(waiting, running[e.ID])
				must(am.Ask(appmaster.Request{Size: size, Count: 1}))
			} else if e.Exit != 0 {
				failures = append(failures, fmt.Sprintf("%s: exit code %v\n", running[e.ID], e.Exit))
			}
			delete(running, e.ID)
		case appmaster.Rejected:
			return am.Finish(ctx, client.Failed, fmt.Sprintln(e.Err))
		}
	}
	if len(failures) > 0 {
		return am.Finish(ctx, client.Failed, strings.Join(failures, ""))
	}
	return am.Finish(ctx, client.Succeeded, "")
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
