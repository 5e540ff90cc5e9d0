import { kafkaRead } from './kafka-read.ts';
import { kafkaWrite } from './kafka-write.ts';

export const kafkaProcessors = [kafkaRead, kafkaWrite];
