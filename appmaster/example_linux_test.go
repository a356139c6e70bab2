package appmaster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
)

// This runs three commands on the cluster in $HADOOP_CONF_DIR. It is unmanaged,
// so it runs where it is started. A master that the cluster starts skips the
// submission, and registers with an empty Config.
func Example() {
	ctx := context.Background()
	cluster, err := client.Open(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	app, err := cluster.Submit(ctx, client.Application{Name: "example", Unmanaged: true})
	if err != nil {
		log.Fatal(err)
	}
	master, err := appmaster.Register(ctx, appmaster.Config{Unmanaged: app})
	if err != nil {
		log.Fatal(err)
	}

	size := client.Resources{MemoryMB: 128}
	_, err = master.Ask(appmaster.Request{Size: size, Count: 3})
	for left := 3; left > 0 && err == nil; {
		var event appmaster.Event
		event, err = master.Next(ctx)
		switch e := event.(type) {
		case appmaster.Granted:
			err = master.Start(e.ID, client.Command{Args: []string{"echo", "hello"}})
		case appmaster.Ended:
			if e.Exit.Blameless() { // preempted, say
				_, err = master.Ask(appmaster.Request{Size: size, Count: 1})
			} else {
				fmt.Println("exit code", e.Exit)
				left--
			}
		case appmaster.Rejected:
			err = e.Err
		}
	}
	if err == nil {
		err = master.Finish(ctx, client.Succeeded, "")
	}
	if master.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// exit code 0
	// exit code 0
	// exit code 0
}

// This starts a container that would run for ever, and stops it.
func ExampleMaster_Stop() {
	ctx := context.Background()
	master := unmanaged(ctx)
	defer master.Close()
	_, err := master.Ask(appmaster.Request{Size: client.Resources{MemoryMB: 128}, Count: 1})
	for ended := false; !ended && err == nil; {
		var event appmaster.Event
		event, err = master.Next(ctx)
		switch e := event.(type) {
		case appmaster.Granted:
			err = master.Start(e.ID, client.Command{Args: []string{"sleep", "infinity"}})
		case appmaster.Started:
			master.Stop(e.ID)
		case appmaster.Ended:
			fmt.Println(e.Exit == appmaster.ExitStopped)
			ended, err = true, master.Finish(ctx, client.Succeeded, "")
		}
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output: true
}

// A gang is granted all at once, so its members can be told of each other before any starts.
func ExampleRequest_gang() {
	ctx := context.Background()
	master := unmanaged(ctx)
	defer master.Close()
	var members []client.Container
	_, err := master.Ask(appmaster.Request{Size: client.Resources{MemoryMB: 128}, Count: 3, Gang: true})
	for len(members) < 3 && err == nil {
		var event appmaster.Event
		event, err = master.Next(ctx)
		if e, ok := event.(appmaster.Granted); ok {
			members = append(members, e.Container)
		}
	}
	fmt.Println(len(members), "members", err)
	fmt.Println(master.Finish(ctx, client.Succeeded, "")) // which gives them back
	// Output:
	// 3 members <nil>
	// <nil>
}

// unmanaged makes this process the master of a new application.
func unmanaged(ctx context.Context) *appmaster.Master {
	cluster, err := client.Open(client.Config{})
	if err != nil {
		panic(err)
	}
	defer cluster.Close()
	app, err := cluster.Submit(ctx, client.Application{Name: "example", Unmanaged: true})
	if err != nil {
		panic(err)
	}
	master, err := appmaster.Register(ctx, appmaster.Config{Unmanaged: app})
	if err != nil {
		panic(err)
	}
	return master
}
