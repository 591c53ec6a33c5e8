// One sample of franz-go. clients/shape.lua describes the arguments and the result.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const keyCount = 10007

var (
	arguments           = map[string]string{}
	duration            time.Duration
	total, totalAtStart int
	startWall           time.Time
	startCPU            float64
	background          = context.Background()
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func setting(name string) int { return must(strconv.Atoi(arguments[name])) }

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func startClocks() { totalAtStart, startWall, startCPU = total, time.Now(), cpuSeconds() }

func running() bool { return time.Since(startWall) < duration }

func report() {
	wall, cpu := time.Since(startWall).Seconds(), cpuSeconds()-startCPU
	fmt.Printf("records=%d total=%d wall_s=%f cpu_s=%f", total-totalAtStart, total, wall, cpu)
}

func topicNames() (names []string) {
	for i := range setting("topics") {
		names = append(names, fmt.Sprintf("%s-%d", arguments["topic"], i+1))
	}
	return names
}

func newClient(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(arguments["address"]))
	if path := arguments["certificate"]; path != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(path)))
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
	}
	return must(kgo.NewClient(options...))
}

// records hands out the corpus in turn, reusing the records that have been delivered.
type records struct {
	topics            []string
	keys              [][]byte
	corpus            []byte
	headers           []kgo.RecordHeader
	topic, key, value int
	valueBytes        int
	pool              sync.Pool
}

func loadRecords() *records {
	r := &records{topics: topicNames(), valueBytes: setting("value_bytes")}
	r.corpus = must(os.ReadFile(arguments["corpus"]))
	r.pool.New = func() any { return new(kgo.Record) }
	for i := range keyCount {
		r.keys = append(r.keys, fmt.Appendf(nil, "user-%011d", i*7919))
	}
	for i := range setting("headers") {
		header := kgo.RecordHeader{Key: fmt.Sprint("header-", i+1), Value: []byte("0123456789abcdef")}
		r.headers = append(r.headers, header)
	}
	return r
}

func advance(index *int, step, end int) {
	if *index += step; *index == end {
		*index = 0
	}
}

func (r *records) next() *kgo.Record {
	record := r.pool.Get().(*kgo.Record)
	value := r.corpus[r.value : r.value+r.valueBytes]
	*record = kgo.Record{Topic: r.topics[r.topic], Key: r.keys[r.key], Value: value, Headers: r.headers}
	advance(&r.topic, 1, len(r.topics))
	advance(&r.key, 1, keyCount)
	advance(&r.value, r.valueBytes, len(r.corpus))
	total++
	return record
}

func (r *records) delivered(record *kgo.Record, err error) {
	check(err)
	r.pool.Put(record)
}

func byLastByte(string) func(*kgo.Record, int) int {
	return func(record *kgo.Record, partitions int) int {
		return int(record.Key[len(record.Key)-1]) % partitions
	}
}

// Idempotence and acks=all are the defaults.
func newProducer(oneAtATime bool) *kgo.Client {
	codecs := map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression().WithLevel(1),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
	linger, buffered := 5*time.Millisecond, 20_000
	if setting("roomy") == 1 {
		linger, buffered = 50*time.Millisecond, 250_000
	}
	if oneAtATime {
		linger = 0
	}
	options := []kgo.Opt{
		kgo.ProducerBatchCompression(codecs[arguments["codec"]]),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(min(buffered, (256<<20)/setting("value_bytes"))),
	}
	if setting("partitioner") == 1 {
		options = append(options, kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(byLastByte)))
	}
	if setting("single") == 1 {
		options = append(options, kgo.ProducerBatchMaxBytes(512)) // its least
	}
	if setting("transaction_records") > 0 {
		options = append(options, kgo.TransactionalID(arguments["id"]), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond))
	}
	return newClient(options...)
}

func runProduce() {
	source, producer, stride := loadRecords(), newProducer(false), setting("stride")
	delivered := source.delivered
	for range source.topics {
		producer.Produce(background, source.next(), delivered)
	}
	check(producer.Flush(background))
	for startClocks(); running(); {
		for range stride {
			producer.Produce(background, source.next(), delivered)
		}
	}
	check(producer.Flush(background))
	report()
}

func sendAndWait(producer *kgo.Client, source *records) {
	source.pool.Put(must(producer.ProduceSync(background, source.next()).First()))
}

func runRoundTrips() {
	source, producer := loadRecords(), newProducer(true)
	var trips []float64
	sendAndWait(producer, source)
	for startClocks(); running(); {
		began := time.Now()
		sendAndWait(producer, source)
		trips = append(trips, time.Since(began).Seconds()*1e6)
	}
	report()
	slices.Sort(trips)
	fmt.Printf(" p50_us=%f p99_us=%f", trips[len(trips)/2], trips[len(trips)*99/100])
}

func runFirst() {
	source := loadRecords()
	startClocks()
	sendAndWait(newProducer(true), source)
	report()
}

func runTransactions() {
	source, producer, size := loadRecords(), newProducer(false), setting("transaction_records")
	transact := func() {
		check(producer.BeginTransaction())
		for range size {
			producer.Produce(background, source.next(), source.delivered)
		}
		check(producer.Flush(background))
		check(producer.EndTransaction(background, kgo.TryCommit))
	}
	transact()
	for startClocks(); running(); {
		transact()
	}
	report()
}

// inTasks repeats a step in each of many goroutines, after doing it once off the clock.
func inTasks(step func(number int)) {
	var steps atomic.Int64
	var tasks sync.WaitGroup
	step(0)
	total = 1
	startClocks()
	for range setting("tasks") {
		tasks.Go(func() {
			for running() {
				step(int(steps.Add(1)))
			}
		})
	}
	tasks.Wait()
	total += int(steps.Load())
	report()
}

func runTasks() {
	source, producer, count := loadRecords(), newProducer(setting("roomy") == 0), setting("corpus_count")
	inTasks(func(number int) {
		value := source.corpus[number%count*source.valueBytes:][:source.valueBytes]
		record := kgo.Record{Topic: source.topics[0], Key: source.keys[number%keyCount], Value: value}
		check(producer.ProduceSync(background, &record).FirstErr())
	})
}

func runRequests() {
	var listed atomic.Int64
	client := newClient()
	inTasks(func(int) {
		for _, topic := range must(kmsg.NewPtrMetadataRequest().RequestWith(background, client)).Topics {
			listed.Add(int64(len(topic.Partitions)))
		}
	})
	fmt.Printf(" partitions_listed=%d", listed.Load())
}

func runJoin() {
	startClocks()
	consumer := newClient(kgo.ConsumerGroup(arguments["id"]), kgo.ConsumeTopics(topicNames()...))
	fetches := consumer.PollRecords(background, 1)
	check(fetches.Err())
	total = fetches.NumRecords()
	report()
	fmt.Printf(" value_bytes_read=%d", len(fetches.Records()[0].Value))
}

// CRCs are checked by default.
func runConsume() {
	assignment := map[string]map[int32]kgo.Offset{}
	for _, topic := range topicNames() {
		assignment[topic] = map[int32]kgo.Offset{}
		for partition := range int32(setting("partitions")) {
			assignment[topic][partition] = kgo.NewOffset().AtStart()
		}
	}
	partitionBytes := int32(1<<20) << (2 * setting("roomy"))
	consumer := newClient(kgo.ConsumePartitions(assignment), kgo.FetchMaxPartitionBytes(partitionBytes))
	valueBytesRead, limit, withHeaders := 0, setting("limit"), setting("headers") > 0
	consumeSome := func() {
		fetches := consumer.PollFetches(background)
		check(fetches.Err())
		fetches.EachPartition(func(partition kgo.FetchTopicPartition) {
			for _, record := range partition.Records {
				if withHeaders && record.Headers[0].Key != "header-1" {
					log.Fatal("a header is missing")
				}
				valueBytesRead += len(record.Value)
			}
			total += len(partition.Records)
		})
	}
	for total == 0 {
		consumeSome()
	}
	for startClocks(); running() && total < limit; {
		consumeSome()
	}
	report()
	fmt.Printf(" value_bytes_read=%d", valueBytesRead)
}

func main() {
	if len(os.Args) == 1 {
		return // for the time that loading takes
	}
	for _, argument := range os.Args[1:] {
		name, value, _ := strings.Cut(argument, "=")
		arguments[name] = value
	}
	duration = must(time.ParseDuration(arguments["seconds"] + "s"))
	if setting("roomy") == 1 {
		debug.SetGCPercent(400)
	}
	modes := map[string]func(){
		"produce": runProduce, "round-trips": runRoundTrips, "first": runFirst, "consume": runConsume,
		"transactions": runTransactions, "tasks": runTasks, "requests": runRequests, "join": runJoin,
	}
	modes[arguments["mode"]]()
	fmt.Println()
	fmt.Scanln() // stays for its peak memory to be read
}
