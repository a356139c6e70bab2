package client_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/bobbin-cluster/bobbin/client"
)

// This submits a master of your own, and waits for the application to end.
func Example() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := client.LocalFile("my-master")
	if err != nil {
		log.Fatal(err)
	}
	shipment, err := cluster.NewShipment(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if program, err = shipment.Add(program); err != nil {
		log.Fatal(err)
	}
	app, err := cluster.Submit(ctx, client.Application{
		Name:       "example",
		Master:     client.Command{Args: []string{"./my-master", "--tasks", "4"}, Files: []client.File{program}},
		MasterSize: client.Resources{MemoryMB: 128},
		Shipment:   shipment,
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := cluster.Wait(ctx, app)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Outcome, report.Diagnostics)
}

// This prints the standard output of each of an application's containers.
func ExampleClient_Logs() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for logs, err := range cluster.Logs(ctx, "application_1700000000000_0007") {
		if err == nil {
			err = cluster.CopyLogs(ctx, client.LogCopy{Container: logs.Container, Files: map[string]io.Writer{"stdout": os.Stdout}})
		}
		if err != nil {
			log.Print(err) // the other nodes may still answer
		}
	}
}
