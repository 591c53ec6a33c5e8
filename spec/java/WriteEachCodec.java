import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Usage: BROKERS TOPIC COUNT CODEC... Writes COUNT records with each codec to a partition of its
 * own, and then three transactions to the next partition, of which the second aborts.
 */
public class WriteEachCodec {
    static KafkaProducer<byte[], byte[]> producer(String brokers, String name, String value) {
        Properties properties = new Properties();
        properties.put("bootstrap.servers", brokers);
        properties.put("batch.size", "300000");
        properties.put("linger.ms", "1000");
        properties.put(name, value);
        return new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer());
    }

    static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }

    public static void main(String[] arguments) {
        String brokers = arguments[0];
        String topic = arguments[1];
        int partition = 0;
        for (; partition + 3 < arguments.length; partition++) {
            try (var producer = producer(brokers, "compression.type", arguments[partition + 3])) {
                for (int i = 0; i < Integer.parseInt(arguments[2]); i++) {
                    byte[] key = i % 7 == 0 ? null : bytes("key-" + i);
                    byte[] value = i % 11 == 0 ? null : bytes((i + "\0\377 ").repeat(i % 300));
                    var record = new ProducerRecord<>(topic, partition, 1000000000000L + i, key, value);
                    if (i % 3 == 0) record.headers().add("n", bytes("" + i)).add("null", null);
                    producer.send(record);
                }
            }
        }
        try (var producer = producer(brokers, "transactional.id", topic)) {
            producer.initTransactions();
            for (String value : new String[] {"first", "aborted", "third"}) {
                producer.beginTransaction();
                producer.send(new ProducerRecord<>(topic, partition, null, bytes(value)));
                producer.flush();
                if (value.equals("aborted")) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
            }
        }
    }
}
