import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/**
 * Samples of Kafka's own client, one for each line of arguments on stdin, so that the JVM stays
 * warm. clients/shape.lua describes the arguments and the result.
 */
public class Driver {
    private static final int KEY_COUNT = 10007;

    private final Map<String, String> arguments = new HashMap<>();
    private final String[] topics;
    private final byte[][] keys = new byte[KEY_COUNT][];
    private final List<Header> headers = new ArrayList<>();
    private final long duration;
    private final int partitions;
    private final boolean roomy, ownPartitioner;
    private byte[][] values;
    private long total, totalAtStart, startWall, startCpu, valueBytesRead, delivered;
    private long partitionsListed;
    private int topic, key, value;

    private Driver(String line) {
        for (String argument : line.split("\t")) {
            String[] pair = argument.split("=", 2);
            arguments.put(pair[0], pair[1]);
        }
        duration = (long) (Double.parseDouble(arguments.get("seconds")) * 1e9);
        partitions = setting("partitions");
        roomy = setting("roomy") == 1;
        ownPartitioner = setting("partitioner") == 1;
        topics = new String[setting("topics")];
        Arrays.setAll(topics, i -> arguments.get("topic") + "-" + (i + 1));
    }

    private int setting(String name) {
        return Integer.parseInt(arguments.get(name));
    }

    /** Every thread but the JIT's compilers, which a long-running service would be done with. */
    private static long cpuNanoseconds() {
        long sum = 0;
        for (File thread : new File("/proc/self/task").listFiles()) {
            try {
                if (Files.readString(thread.toPath().resolve("comm")).contains("Compiler")) continue;
                sum += Long.parseLong(
                        Files.readString(thread.toPath().resolve("schedstat")).split(" ")[0]);
            } catch (IOException ended) {
                continue;
            }
        }
        return sum;
    }

    private void startClocks() {
        totalAtStart = total;
        startCpu = cpuNanoseconds();
        startWall = System.nanoTime();
    }

    private boolean running() {
        return System.nanoTime() - startWall < duration;
    }

    private String report() {
        double wall = (System.nanoTime() - startWall) / 1e9;
        double cpu = (cpuNanoseconds() - startCpu) / 1e9;
        return String.format("records=%d total=%d wall_s=%f cpu_s=%f",
                total - totalAtStart, total, wall, cpu);
    }

    private Map<String, Object> commonConfiguration() {
        Map<String, Object> configuration = new HashMap<>(Map.of(
                "bootstrap.servers", arguments.get("address"),
                "send.buffer.bytes", -1,
                "receive.buffer.bytes", -1,
                "metric.reporters", "",
                "enable.metrics.push", false));
        if (arguments.containsKey("certificate")) {
            configuration.put("security.protocol", "SSL");
            configuration.put("ssl.truststore.type", "PEM");
            configuration.put("ssl.truststore.location", arguments.get("certificate"));
        }
        return configuration;
    }

    private void loadRecords() throws Exception {
        byte[] corpus = Files.readAllBytes(Path.of(arguments.get("corpus")));
        int size = setting("value_bytes");
        values = new byte[corpus.length / size][];
        Arrays.setAll(values, i -> Arrays.copyOfRange(corpus, i * size, (i + 1) * size));
        Arrays.setAll(keys, i -> String.format("user-%011d", i * 7919).getBytes());
        for (int i = 1; i <= setting("headers"); i++) {
            headers.add(new RecordHeader("header-" + i, "0123456789abcdef".getBytes()));
        }
    }

    private KafkaProducer<byte[], byte[]> newProducer(boolean oneAtATime) {
        // Each open batch takes its whole size from the buffer, so that has to suit the partitions.
        int bufferBytes = roomy ? 256 << 20 : 64 << 20;
        int batchBytes = Math.min(roomy ? 1_000_000 : 256 << 10,
                bufferBytes / (3 * partitions * topics.length));
        if (setting("single") == 1) {
            batchBytes = 0;
            bufferBytes = 2 << 20;
        }
        Map<String, Object> configuration = commonConfiguration();
        if (setting("transaction_records") > 0) {
            batchBytes = 16384;
            configuration.put("transactional.id", arguments.get("id"));
            configuration.put("retry.backoff.ms", 2);
        }
        configuration.putAll(Map.of(
                "acks", "all",
                "enable.idempotence", true,
                "linger.ms", oneAtATime ? 0 : roomy ? 50 : 5,
                "batch.size", oneAtATime ? 16384 : batchBytes,
                "buffer.memory", bufferBytes,
                "max.request.size", 16 << 20,
                "compression.type", arguments.get("codec"),
                "compression.gzip.level", 1));
        return new KafkaProducer<>(
                configuration, new ByteArraySerializer(), new ByteArraySerializer());
    }

    private ProducerRecord<byte[], byte[]> next() {
        Integer partition = ownPartitioner ? keys[key][keys[key].length - 1] % partitions : null;
        var record = new ProducerRecord<>(topics[topic], partition, keys[key], values[value],
                headers.isEmpty() ? null : headers);
        if (++topic == topics.length) topic = 0;
        if (++key == KEY_COUNT) key = 0;
        if (++value == values.length) value = 0;
        total++;
        return record;
    }

    private String produce() throws Exception {
        loadRecords();
        Callback onDelivery = setting("on_delivery") == 0 ? null : (metadata, error) -> delivered++;
        int stride = setting("stride");
        try (var producer = newProducer(false)) {
            while (total < topics.length) producer.send(next(), onDelivery);
            producer.flush();
            for (startClocks(); running(); ) {
                for (int i = 0; i < stride; i++) producer.send(next(), onDelivery);
            }
            producer.flush();
            return report();
        }
    }

    private String roundTrips() throws Exception {
        loadRecords();
        double[] trips = new double[1 << 20];
        int count = 0;
        try (var producer = newProducer(true)) {
            producer.send(next()).get();
            for (startClocks(); running() && count < trips.length; ) {
                long began = System.nanoTime();
                producer.send(next()).get();
                trips[count++] = (System.nanoTime() - began) / 1e3;
            }
            String result = report();
            Arrays.sort(trips, 0, count);
            return result + " p50_us=" + trips[count / 2] + " p99_us=" + trips[count * 99 / 100];
        }
    }

    private String first() throws Exception {
        loadRecords();
        startClocks();
        try (var producer = newProducer(true)) {
            producer.send(next()).get();
            return report();
        }
    }

    private void transact(KafkaProducer<byte[], byte[]> producer, int records) {
        producer.beginTransaction();
        for (int i = 0; i < records; i++) producer.send(next());
        producer.commitTransaction();
    }

    private String transactions() throws Exception {
        loadRecords();
        int records = setting("transaction_records");
        try (var producer = newProducer(false)) {
            producer.initTransactions();
            transact(producer, records);
            for (startClocks(); running(); ) transact(producer, records);
            return report();
        }
    }

    private KafkaConsumer<ByteBuffer, ByteBuffer> newConsumer(Map<String, Object> settings) {
        Map<String, Object> configuration = commonConfiguration();
        configuration.put("auto.offset.reset", "earliest");
        configuration.putAll(settings);
        return new KafkaConsumer<>(
                configuration, new ByteBufferDeserializer(), new ByteBufferDeserializer());
    }

    private void listTopics(KafkaConsumer<?, ?> consumer) {
        for (var listed : consumer.listTopics().values()) partitionsListed += listed.size();
        total++;
    }

    private String requests() {
        try (var consumer = newConsumer(Map.of())) {
            listTopics(consumer);
            for (startClocks(); running(); ) listTopics(consumer);
            return report() + " partitions_listed=" + partitionsListed;
        }
    }

    private String join() {
        startClocks();
        try (var consumer = newConsumer(Map.of("group.id", arguments.get("id")))) {
            consumer.subscribe(List.of(topics));
            while (total == 0) consumeSome(consumer, false);
            return report() + " value_bytes_read=" + valueBytesRead;
        }
    }

    private void consumeSome(KafkaConsumer<ByteBuffer, ByteBuffer> consumer, boolean withHeaders) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
            if (withHeaders && record.headers().lastHeader("header-1").value() == null) {
                throw new IllegalStateException("a header is missing");
            }
            valueBytesRead += record.value().remaining();
            total++;
        }
    }

    private String consume() {
        Map<String, Object> settings = Map.of(
                "check.crcs", true,
                "max.poll.records", 5000,
                "max.partition.fetch.bytes", roomy ? 4 << 20 : 1 << 20);
        List<TopicPartition> assignment = new ArrayList<>();
        for (String name : topics) {
            for (int i = 0; i < partitions; i++) assignment.add(new TopicPartition(name, i));
        }
        long limit = Long.parseLong(arguments.get("limit"));
        boolean withHeaders = setting("headers") > 0;
        try (var consumer = newConsumer(settings)) {
            consumer.assign(assignment);
            while (total == 0) consumeSome(consumer, withHeaders);
            for (startClocks(); running() && total < limit; ) consumeSome(consumer, withHeaders);
            return report() + " value_bytes_read=" + valueBytesRead;
        }
    }

    public static void main(String[] unused) throws Exception {
        Locale.setDefault(Locale.ROOT);
        Class.forName(ProducerConfig.class.getName()); // for the time that loading takes
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            Driver driver = new Driver(line);
            System.out.println(switch (driver.arguments.get("mode")) {
                case "produce" -> driver.produce();
                case "round-trips" -> driver.roundTrips();
                case "first" -> driver.first();
                case "consume" -> driver.consume();
                case "transactions" -> driver.transactions();
                case "requests" -> driver.requests();
                case "join" -> driver.join();
                default -> throw new IllegalArgumentException("unknown mode");
            });
        }
    }
}
