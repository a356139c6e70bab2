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
