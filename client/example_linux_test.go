package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bobbin-cluster/bobbin/client"
)

func ExampleClient_Nodes() {
	cluster, err := client.Open(client.Config{})
	if err != nil {
		panic(err)
	}
	defer cluster.Close()
	nodes, err := cluster.Nodes(context.Background())
	if err != nil {
		panic(err)
	}
	for _, node := range nodes {
		fmt.Println(node.Capacity.MemoryMB, "MB and", node.Capacity.VCores, "vcores")
	}
	// Output: 1024 MB and 4 vcores
}

// This finds an application by its tag, and kills it.
func ExampleClient_Kill() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		panic(err)
	}
	defer cluster.Close()
	if _, err := cluster.Submit(ctx, client.Application{Name: "report", Tags: []string{"nightly"}, Unmanaged: true}); err != nil {
		panic(err)
	}

	found, err := cluster.List(ctx, client.Filter{Tags: []string{"nightly"}, States: []client.State{client.StateAccepted, client.StateRunning}})
	if err != nil {
		panic(err)
	}
	for _, app := range found {
		if err := cluster.Kill(ctx, app.ID, "it is morning"); err != nil {
			panic(err)
		}
		last, err := cluster.Wait(ctx, app.ID)
		fmt.Println(last.Name, last.State, err)
	}
	// Output: report KILLED <nil>
}

// This prints what a master wrote. That one never registers, so its application fails.
func ExampleClient_CopyLogs() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		panic(err)
	}
	defer cluster.Close()
	app, err := cluster.Submit(ctx, client.Application{
		Master:     client.Command{Args: []string{"printenv", "GREETING"}, Env: map[string]string{"GREETING": "hello, $USER"}},
		MasterSize: client.Resources{MemoryMB: 128}, MaxAttempts: 1,
	})
	if err != nil {
		panic(err)
	}
	last, err := cluster.Wait(ctx, app)
	if err == nil {
		err = cluster.CopyLogs(ctx, client.LogCopy{Container: last.Master, Files: map[string]io.Writer{"stdout": os.Stdout}})
	}
	fmt.Println(last.State, err)
	// Output:
	// hello, $USER
	// FAILED <nil>
}

// A write succeeds only if the note has not changed since it was read.
func ExampleClient_WriteNote() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		panic(err)
	}
	defer cluster.Close()
	note, err := cluster.ReadNote(ctx, client.Note{Name: "workers"}, 0)
	if err != nil {
		panic(err)
	}
	note.Value = []byte("8")
	_, err = cluster.WriteNote(ctx, note)
	fmt.Println(err)
	note.Value = []byte("9")
	_, err = cluster.WriteNote(ctx, note)
	fmt.Println(errors.Is(err, client.ErrConflict))
	// Output:
	// <nil>
	// true
}
